from bot.verify.runners.gate import run_gate

XML = """<testsuites><testsuite name="shop">
<testcase classname="shop.CartTest" name="adds" file="src/CartTest.java"/>
<testcase classname="shop.CartTest" name="caps"><failure message="want 500"/></testcase>
<testcase name="later"><skipped/></testcase>
</testsuite></testsuites>"""
UNIT = """
    import os, unittest
    class A(unittest.TestCase):
        def test_a(self): assert "FAIL" not in os.environ
    """


async def test_a_gate_with_no_known_runner_gives_only_its_status_and_output(project):
    run = await run_gate(project({}), """echo "it's ok 1" $#; exit 3""", timeout=60)
    assert (run.status, run.output, run.runners, run.cut_short) == (3, "it's ok 1 0\n", [], False)


async def test_several_runners_in_one_gate_and_a_test_that_fails_in_one_of_two_runs(project):
    files = {"test_a.py": UNIT, "a.test.js": 'require("node:test")("b", () => {});'}
    gate = "FAIL=1 python3 -m unittest; python3 -m unittest; node --test"
    run = await run_gate(project(files, needs=["node"]), gate, timeout=60)
    assert (run.status, run.runners) == (0, ["node", "unittest"])
    assert {test.id: test.status for test in run.tests} == {
        "a.test.js::b": "passed",
        "test_a.py::A::test_a": "failed",
    }


async def test_only_junit_files_that_the_gate_wrote_count(project):
    worktree = project({"sample": XML, "out/committed.xml": XML.replace("adds", "stale")})
    run = await run_gate(worktree, "mkdir out/a; cp sample out/a/1.xml", timeout=60, junit=["out/**/*.xml"])
    assert [(test.id, test.status, test.file, test.message) for test in run.tests] == [
        ("shop.CartTest::adds", "passed", "src/CartTest.java", ""),
        ("shop.CartTest::caps", "failed", None, "want 500"),
        ("shop::later", "skipped", None, ""),
    ]
    assert (run.runners, run.cut_short) == (["junit"], False)


async def test_a_junit_file_that_breaks_off_is_cut_short(project):
    run = await run_gate(project({"sample": XML}), "head -n2 sample > out.xml", timeout=60, junit=["out.xml"])
    assert (run.tests, run.cut_short) == ([], True)


async def test_reports_that_are_links_to_outside_files_are_not_read(project, tmp_path):
    (tmp_path / "outside.xml").write_text(XML)
    (tmp_path / "outside.jsonl").write_text(
        '{"test": {"name": "outside", "status": "passed"}}\n{"end": true}'
    )
    gate = f'ln -s {tmp_path}/outside.xml out.xml; cd "$OCTO_CODE_REPORTS"; '
    gate += f"ln -s {tmp_path}/outside.jsonl go.1.jsonl"
    run = await run_gate(project({}), gate, timeout=60, junit=["out.xml"])
    assert (run.runners, run.tests, run.cut_short) == (["go", "junit"], [], True)
