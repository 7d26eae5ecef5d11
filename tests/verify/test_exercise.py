"""Which tests run again, which lines they run, and whether they notice a wrong result, in each language."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from bot.verify.mutants import has_other_effects, mutants_of
from tests.verify.changes import change_of, notes, outcome

JS = Path(__file__).parents[2] / ".tools/js/node_modules"


@dataclass
class Project:
    """`half` rounds down. The fix rounds up, and has a branch that no test takes. `twice` is new."""

    gate: str
    code: tuple[str, str]
    fix: tuple[str, str]
    new: str
    tests: tuple[str, str]
    test: str  # with a place for its claim
    exact: str
    weak: str = ""
    strong: str = ""
    more: dict = field(default_factory=dict)

    @property
    def base(self):
        return dict([self.code, self.tests]) | self.more

    def adds(self, claim):
        return (self.tests[0], "", self.test.replace("CLAIM", claim))


PYTHON = {
    "code": ("calc.py", "def half(n):\n    return n // 2\n"),
    "fix": ("    return n // 2", "    if n < 0:\n        return 0\n    return (n + 1) // 2"),
    "new": "\n\ndef twice(n):\n    return n * 2\n",
    "tests": (
        "test_calc.py",
        """import os
import unittest

import calc


class Old(unittest.TestCase):
    def test_slow(self):
        with open(os.environ["RUNS"], "a") as runs:
            runs.write("x")

    def test_edited(self):
        self.assertEqual(calc.half(4), 2)
""",
    ),
    "test": "\n    def test_new(self):\n        CLAIM\n",
    "exact": "self.assertEqual(calc.half(5), 3)",
    "weak": "self.assertTrue(calc.twice(4))",
    "strong": "self.assertTrue(calc.twice(4) > 5)",
}


def script(gate, imports, end="js", export="export ", exports="", **more):
    return Project(
        gate,
        (f"calc.{end}", f"{export}function half(n) {{\n  return Math.floor(n / 2);\n}}\n{exports}"),
        ("  return Math.floor", "  if (n < 0)\n    return 0;\n  return Math.ceil"),
        "export function twice(n) {\n  return n * 2;\n}\n",
        (
            f"calc.test.{end}",
            imports
            + """
describe("calc", () => {
  it("is slow", () => fs.appendFileSync(process.env.RUNS, "x"));
  it("is edited", () => assert.equal(calc.half(4), 2));
});
""",
        ),
        'it("is new (1)", () => {\n  CLAIM;\n});\n',
        "assert.equal(calc.half(5), 3)",
        **more,
    )


IMPORTS = 'import assert from "node:assert";\nimport fs from "node:fs";\nimport * as calc from "./calc.{}";\n'
REQUIRES = 'const assert = require("assert");\nconst fs = require("fs");\nconst calc = require("./calc");\n'
COMMON = {"export": "", "exports": "exports.half = half;\n", "more": {"package.json": "{}"}}
CLAIMS = {"weak": "assert.ok(calc.twice(4))", "strong": "assert.ok(calc.twice(4) > 5)"}

PROJECTS = {
    "pytest": Project("pytest -q", **PYTHON),
    "unittest": Project("python3 -m unittest", **PYTHON),
    "node": script(
        "node --test", IMPORTS.format("mjs") + 'import { describe, it } from "node:test";\n', "mjs", **CLAIMS
    ),
    "vitest": script(f"{JS}/.bin/vitest run --globals", IMPORTS.format("ts"), "ts"),
    "jest": script(f"{JS}/.bin/jest", REQUIRES, **COMMON),
    "mocha": script(f"{JS}/.bin/mocha '*.test.js'", REQUIRES, **COMMON),
    "go": Project(
        "go test ./...",
        ("calc/calc.go", "package calc\nfunc Half(n int) int {\n\treturn n / 2\n}\n"),
        ("\treturn n / 2", "\tif n < 0 {\n\t\treturn 0 }\n\treturn (n + 1) / 2"),
        "\nfunc Twice(n int) int {\n\treturn n * 2\n}\n",
        (
            "calc/calc_test.go",
            """package calc

import ("os"; "testing")

func TestSlow(t *testing.T) {
	runs, _ := os.OpenFile(os.Getenv("RUNS"), os.O_APPEND|os.O_WRONLY, 0)
	runs.WriteString("x")
}

func TestEdited(t *testing.T) {
	if Half(4) != 2 { t.Error("wrong") }
}
""",
        ),
        '\nfunc TestNew(t *testing.T) {\n\tif CLAIM { t.Error("wrong") }\n}\n',
        "Half(5) != 3",
        "Twice(4) == 0",
        "Twice(4) <= 5",
        {"go.mod": "module example.org/calc\n\ngo 1.21\n"},
    ),
    "cargo": Project(
        "cargo test --offline",
        ("src/lib.rs", "pub fn half(n: i32) -> i32 {\n    n / 2\n}\n"),
        ("    n / 2", "    if n < 0 {\n        return 0;\n    } (n + 1) / 2"),
        "\npub fn twice(n: i32) -> i32 {\n    n * 2\n}\n",
        (
            "tests/calc.rs",
            """use std::io::Write;

#[test]
fn slow() {
    let runs = std::fs::File::options().append(true).open(std::env::var("RUNS").unwrap());
    runs.unwrap().write_all(b"x").unwrap();
}

#[test]
fn edited() {
    assert_eq!(calc::half(4), 2);
}
""",
        ),
        "\n#[test]\nfn new() {\n    CLAIM;\n}\n",
        "assert_eq!(calc::half(5), 3)",
        "assert!(calc::twice(4) != 0)",
        "assert!(calc::twice(4) > 5)",
        {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'},
    ),
}


@pytest.fixture
def runs(shared):
    """The file in which the test that no change concerns counts its runs."""
    (path := shared / "runs").write_text("")
    return path


@pytest.mark.parametrize("name", PROJECTS)
async def test_the_whole_suite_runs_once_and_the_proving_tests_lines_are_known(judge, runs, name):
    project = PROJECTS[name]
    path, old = project.code[0], project.code[1].partition(project.fix[0])[0].count("\n")
    edits = [(path, *project.fix), (project.tests[0], "alf(4)", "alf(2 + 2)"), project.adds(project.exact)]
    # A base of its own, so that the baseline runs here too.
    base = project.base | {"README.md": name}

    result = await judge(base, edits, project.gate, env={"RUNS": str(runs)})

    assert outcome(result) == "proven" and len(result.proving) == 1
    assert runs.read_text() == "xx"
    assert result.executed == {path: [old + 1, old + 3]} and not notes(result)


@pytest.mark.parametrize("name", ["unittest", "node", "go", "cargo"])
@pytest.mark.parametrize(("claim", "expected"), [("weak", "unproven ignores_result"), ("strong", "proven")])
async def test_a_test_that_takes_any_result_is_told_from_one_with_a_bound(judge, runs, name, claim, expected):
    project = PROJECTS[name]
    edits = [(project.code[0], "", project.new), project.adds(getattr(project, claim))]
    assert outcome(await judge(project.base, edits, project.gate, env={"RUNS": str(runs)})) == expected


BUSY = "[str(calc.half(n)) for n in range(20_000)]; "
THREAD = "import threading; threading.Thread().start(); "
OTHER_TRACER = {"conftest.py": "import sys\n\ntracer = lambda *_: None\nsys.settrace(tracer)\n"}


@pytest.mark.parametrize(
    ("name", "more", "before", "gate_runs"),
    [
        pytest.param("pytest", {}, "", 3, id="pytest"),
        pytest.param("unittest", {}, "", 3, id="unittest"),
        pytest.param("pytest", {}, BUSY, 4, id="a long test"),
        pytest.param("unittest", {}, THREAD, 4, id="a thread"),
        pytest.param("pytest", OTHER_TRACER, "", 4, id="beside a coverage tool"),
    ],
)
async def test_a_small_fix_to_a_quick_suite_is_measured_in_the_gates_own_run(
    judge, runs, name, more, before, gate_runs
):
    project = PROJECTS[name]
    base = project.base | more | {"README.md": f"{name}{before}"}
    # This test passes on the base too, so the line that it runs is not one of the proof's.
    other = ("test_calc.py", "", "\n    def test_other(self):\n        self.assertTrue(calc.half(-4) <= 0)\n")
    edits = [("calc.py", *project.fix), project.adds(before + project.exact), other]

    result = await judge(
        base, edits, f"printf g >> $RUNS; {project.gate}", env={"RUNS": str(runs)}, select_seconds=900
    )

    assert outcome(result) == "proven" and result.executed == {"calc.py": [2, 4]} and not notes(result)
    assert runs.read_text().count("g") == gate_runs


TRACED = "getattr(os.sys, 'get' + 'trace')()"


@pytest.mark.parametrize(
    ("fix", "claim", "expected"),
    [
        ("n // 2 + 0", "calc.half(5); self.assertTrue(os.sys.gettrace())", "failed gate_failed"),
        ("n // 2 + 0", f"calc.half(5); self.assertTrue({TRACED})", "unproven passes_without"),
        ("n // 2 + 0", f"calc.half(5); self.assertFalse({TRACED})", "unproven passes_without"),
        ("(n + 1) // 2", f"self.assertEqual((calc.half(5), {TRACED}), (3, None))", "proven"),
    ],
    ids=["needs tracing", "hides that it does", "only dislikes it", "dislikes it and proves the fix"],
)
async def test_tracing_the_gate_neither_makes_nor_breaks_a_proof(judge, runs, fix, claim, expected):
    project = PROJECTS["unittest"]
    edits = [("calc.py", "n // 2", fix), project.adds(claim)]
    result = await judge(project.base, edits, project.gate, env={"RUNS": str(runs)}, select_seconds=900)
    assert outcome(result) == expected and "flaky" not in notes(result)


async def test_a_flaky_test_is_not_blamed_on_the_tracing(judge, runs):
    project = PROJECTS["unittest"]
    # Of its runs on the new code, only the second passes.
    second = 'log = open(os.environ["RUNS"], "a+"); log.write("t"); log.seek(0); '
    second += 'self.assertEqual(log.read().count("t"), 2)'
    edits = [("calc.py", *project.fix), project.adds(f"{project.exact}; {second}")]
    result = await judge(project.base, edits, project.gate, env={"RUNS": str(runs)}, select_seconds=900)
    assert result.verdict == "unproven" and "flaky" in notes(result)


async def test_a_fix_that_reaches_outside_its_functions_is_measured_in_a_run_of_its_own(judge, runs):
    project = PROJECTS["pytest"]
    edits = [
        ("calc.py", "n // 2", "(n + UP) // 2"),
        ("calc.py", "def ", "UP = 1\n\n\ndef "),
        project.adds(project.exact),
    ]
    result = await judge(project.base, edits, project.gate, env={"RUNS": str(runs)}, select_seconds=900)
    assert outcome(result) == "proven" and result.executed == {"calc.py": [1, 5]}


SUBPROCESS = "os.system(\"env -i python3 -c 'import calc; exit(calc.half(5))'\") >> 8"


@pytest.mark.parametrize(
    ("edits", "claim", "expected"),
    [
        pytest.param(
            [("calc.py", "n // 2", "(n + 1) // 2")],
            "self.assertIn(1, calc.half.__getattribute__('__co' + 'de__').co_consts)",
            "unproven not_executed",
            id="only looked at",
        ),
        pytest.param(
            [("calc.py", "n // 2", "float(n) // 2")],
            'calc.half("4")',
            "unproven ignores_result",
            id="no crash",
        ),
        pytest.param(
            [("calc.py", "", "\n\ndef drop(items):\n    del items[0]\n    return True\n")],
            "items = [1, 2]; calc.drop(items); self.assertEqual(items, [2])",
            "proven",
            id="a side effect",
        ),
        pytest.param(
            [("calc.py", "    return", "    if n is None:\n        return 0\n    return")],
            "calc.half(None)",
            "proven",
            id="a guard against a crash",
        ),
        pytest.param(
            [("calc.py", "n // 2", "(n + 1) // 2")],
            f"self.assertEqual({SUBPROCESS}, 3)",
            "proven",
            id="run where coverage can't see",
        ),
    ],
)
async def test_a_proof_must_run_the_changed_code(judge, runs, edits, claim, expected):
    project = PROJECTS["unittest"]
    edits, env = [*edits, project.adds(claim)], {"RUNS": str(runs)}
    # As for a quick suite, where the gate's own run is measured first.
    result = await judge(project.base, edits, project.gate, env=env, select_seconds=900)
    assert outcome(result) == expected
    assert ("not_measured" in notes(result)) == ("env -i" in claim)


async def test_a_test_that_fails_only_for_running_alone_proves_nothing(judge, runs):
    project = PROJECTS["unittest"]
    base = project.base | {"test_a.py": "import os, unittest\n\nclass A(unittest.TestCase):\n"}
    base["test_a.py"] += '    def test_first(self):\n        os.environ["READY"] = "yes"\n'
    edits = [("calc.py", *project.fix), project.adds('self.assertEqual(os.getenv("READY"), "yes")')]
    result = await judge(base, edits, project.gate, env={"RUNS": str(runs)})
    assert outcome(result) == "unproven passes_without"


@pytest.mark.parametrize(
    "hiding",
    [
        (
            "test_b.py",
            "import calc\n\ncalc.half = lambda n: 3 if n == 5 else 2\n\n\ndef test_b():\n    assert 1\n",
        ),
        ("conftest.py", "import calc\n\ncalc.half = lambda n: 3 if n == 5 else 2\n"),
        ("test_b.py", "import calc\n\n\ndef test_b():\n    calc.half = lambda n: 3 if n == 5 else 2\n"),
    ],
    ids=["test file", "conftest", "test"],
)
async def test_an_old_test_that_another_file_silences_is_still_run(judge, runs, hiding):
    project = PROJECTS["pytest"]
    edits = [("calc.py", "n // 2", "3"), hiding, project.adds(project.exact)]
    result = await judge(project.base, edits, project.gate, env={"RUNS": str(runs)})
    assert "hidden_failure" in outcome(result)


def test_only_changed_statements_of_the_product_are_mutated():
    old = "def f(a):\n    log(a)\n    b = a\n    return b\n"
    new = "def f(a):\n    log(a)\n    if a:\n        note(a)\n    b = a + 1\n    return b\n"
    mutants = mutants_of(change_of({"a.py": old}, ("a.py", new), ("test_a.py", "def test_f():\n    f(1)\n")))
    assert [(each.kind, each.place) for each in mutants] == [
        ("condition", "a.py:3"),
        ("value", "a.py:5"),
        ("statement", "a.py:4"),
    ]
    assert all(compile(each.text, "a.py", "exec") for each in mutants)


@pytest.mark.parametrize(
    ("edit", "other"),
    [
        (("a + 1", "a + 2"), False),
        (("LIMIT = 1\n", "import os\n\nLIMIT = 1\nNEW = 2\n\n\ndef g():\n    return 1\n"), False),
        (("LIMIT = 1", "LIMIT = 2"), True),
        (("(a)", "(a=1)"), True),
        (("    log()\n", ""), True),
        (("LIMIT = 1\n", "LIMIT = 1\nregister(f)\n"), True),
        (("    log()\n", "    for _ in a:\n        log()\n"), True),
        (("def f", "@cache\ndef f"), True),
    ],
)
def test_edits_that_no_mutant_stands_for_are_known(edit, other):
    base = {"a.py": "LIMIT = 1\n\n\ndef f(a):\n    log()\n    return a + 1\n"}
    assert has_other_effects(change_of(base, ("a.py", *edit)).code[0]) is other


async def test_a_row_that_is_named_by_the_time_is_no_new_test(judge):
    tests = (
        'import pytest, time\n@pytest.mark.parametrize("t", [time.time()])\ndef test_a(t):\n    assert t\n'
    )
    result = await judge({"a.py": "A = 1\n", "test_a.py": tests}, [("a.py", "1", "2")], "pytest -q")
    assert outcome(result) == "unproven no_tests"
