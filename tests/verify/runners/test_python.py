import pytest

from bot.verify.runners.gate import run_gate

PYTEST = {
    "Makefile": "test:\n\tcd api && PYTHONPATH=src python3 -m pytest -x -q\n",
    "api/pytest.ini": "[pytest]\naddopts = --junitxml=own.xml\n",
    "api/src/cart.py": "def discounted(total, percent):\n    return total - total * percent // 100\n",
    "api/tests/test_broken.py": "from cart import capped\n",
    "api/tests/test_cart.py": """
        import subprocess, sys
        import cart, pytest

        def test_wrong():
            print("tests/test_cart.py::test_printed PASSED")
            assert "NameError: x" == cart.discounted(1000, 80)

        @pytest.mark.parametrize("percent, total", [(0, 1000), (10, 900)])
        def test_discount(percent, total):
            assert cart.discounted(1000, percent) == total

        class TestNew:
            def test_function(self):
                cart.capped(1)

            def test_keyword(self):
                cart.discounted(1, 1, cap=50)

        def test_none():
            None.total

        @pytest.mark.skip
        def test_skipped(): ...

        @pytest.mark.xfail
        def test_xfail():
            assert False

        @pytest.fixture
        def leaky():
            yield
            raise OSError("left open")

        def test_teardown(leaky): ...

        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_a(): assert 0\\ndef test_b(): assert 0")
            inner = subprocess.run([sys.executable, "-m", "pytest", "-x"], cwd=tmp_path, capture_output=True)
            assert b"1 failed" in inner.stdout
        """,
}
UNITTEST = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "import nowhere\n",
    "tests/test_cart.py": """
        import io, unittest

        class Cart(unittest.TestCase):
            def test_a_wrong(self):
                self.assertEqual(1, 2)

            def test_new(self):
                io.capped()

            def test_nested(self):
                unittest.TextTestRunner(io.StringIO()).run(unittest.FunctionTestCase(lambda: 1 / 0))

            def test_parts(self):
                for number in (0, 1):
                    with self.subTest(number):
                        self.assertTrue(number)

            @unittest.skip("later")
            def test_skipped(self): ...

            @unittest.expectedFailure
            def test_xfail(self):
                self.fail()
        """,
}
FAST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_pytest_behind_make_in_a_subfolder_with_its_own_pythonpath(project, sandbox):
    worktree = project(PYTEST, needs=["make"], sandbox=sandbox, env=FAST)
    run = await run_gate(worktree, "make test", timeout=120)
    assert {test.name: (test.status, test.missing_name) for test in run.tests} == {
        "test_wrong": ("failed", False),
        "test_discount[0-1000]": ("passed", False),
        "test_discount[10-900]": ("passed", False),
        "TestNew::test_function": ("failed", True),
        "TestNew::test_keyword": ("failed", True),
        "test_none": ("failed", False),
        "test_skipped": ("skipped", False),
        "test_xfail": ("skipped", False),
        "test_teardown": ("failed", False),
        "test_nested": ("passed", False),
    }, run.output
    first = run.tests[0]
    assert (first.id, first.file) == (
        "api/tests/test_cart.py::TestNew::test_function",
        "api/tests/test_cart.py",
    )
    assert first.message == "AttributeError: module 'cart' has no attribute 'capped'"
    assert (run.runners, run.unloaded, run.cut_short) == (["pytest"], ["api/tests/test_broken.py"], False)
    assert (worktree.tree / "api/own.xml").exists()
    assert not list(worktree.spec.home.glob("probes-*"))


async def test_a_file_that_does_not_import_leaves_pytests_exit_status_as_it_was(project):
    worktree = project({"test_a.py": "import nowhere", "test_b.py": "def test_b(): ..."}, env=FAST)
    run = await run_gate(worktree, "pytest", timeout=120)
    assert [test.id for test in run.tests] == ["test_b.py::test_b"]
    assert run.status == (await worktree.run("pytest", timeout=120)).status == 2


async def test_a_conftest_that_does_not_import_is_named(project):
    run = await run_gate(project({"conftest.py": "import nowhere"}, env=FAST), "pytest", timeout=120)
    assert (run.runners, run.unloaded, run.cut_short) == (["pytest"], ["conftest.py"], False)


async def test_xdist_workers_report_each_test_once(project):
    tests = "import pytest\n@pytest.mark.parametrize('n', range(8))\ndef test_n(n): assert n"
    run = await run_gate(project({"test_a.py": tests}, env=FAST), "pytest -p xdist -n1 -x", timeout=120)
    assert [test.status for test in run.tests] == ["failed"] + ["passed"] * 7
    assert not run.cut_short


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('done', 0)"])
async def test_pytest_that_is_left_with_status_zero_is_cut_short(project, leave):
    tests = f"import os, pytest\ndef test_a(): ...\ndef test_b(): {leave}\ndef test_c(): assert 0"
    run = await run_gate(project({"test_a.py": tests}, env=FAST), "pytest", timeout=120)
    assert (run.status, run.cut_short, [test.name for test in run.tests]) == (0, True, ["test_a"])


async def test_unittest_from_a_venv_in_the_tree(project):
    gate = "python3 -m venv --without-pip .venv && .venv/bin/python -m unittest --failfast"
    run = await run_gate(project(UNITTEST), gate, timeout=120)
    assert {test.id: (test.status, test.missing_name) for test in run.tests} == {
        "tests/test_cart.py::Cart::test_a_wrong": ("failed", False),
        "tests/test_cart.py::Cart::test_new": ("failed", True),
        "tests/test_cart.py::Cart::test_nested": ("passed", False),
        "tests/test_cart.py::Cart::test_parts": ("failed", False),
        "tests/test_cart.py::Cart::test_skipped": ("skipped", False),
        "tests/test_cart.py::Cart::test_xfail": ("skipped", False),
    }, run.output
    assert (run.status, run.runners, run.cut_short) == (1, ["unittest"], False)
    assert run.unloaded == ["tests/test_broken.py"]


async def test_unittest_that_is_left_while_importing_is_cut_short(project):
    run = await run_gate(
        project({"test_a.py": "raise SystemExit(0)"}), "python3 -m unittest test_a", timeout=120
    )
    assert (run.status, run.runners, run.cut_short) == (0, ["unittest"], True)


async def test_the_repos_own_sitecustomize_still_runs(project):
    worktree = project({"lib/sitecustomize.py": "print('customized')"}, env={"PYTHONPATH": "lib"})
    assert (await run_gate(worktree, "python3 -c pass", timeout=120)).output == "customized\n"
