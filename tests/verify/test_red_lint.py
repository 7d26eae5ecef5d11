"""Lint, type and build gates that are red on the base."""

import json
from pathlib import Path

import pytest

import prompts
from bot.verify.commands import runs_no_tests
from bot.verify.gates import has_run
from bot.verify.runners import GateRun
from bot.verify.runners.diagnostics import read_diagnostics
from tests.verify.changes import notes, outcome

LINT = "ruff check --no-cache --select F"
BODY = "".join(f"V{number} = {number}\n" for number in range(20))
BASE = {"app/old.py": f"{BODY}print(missing)\n"}


@pytest.mark.parametrize(
    "edits",
    [
        [("app/old.py", "V0 =", "\n\nV0 =")],
        [("app/old.py", None), ("app/new.py", BASE["app/old.py"])],
    ],
    ids=["shifted", "renamed"],
)
async def test_old_diagnostics_are_excused_and_said_to_be(judge, edits):
    gate = f"cd app && {LINT}"
    result = await judge(BASE, edits, ["true", gate], change_class="refactor")
    assert outcome(result) == "passed" and notes(result)["already_red"] == [gate]
    text = prompts.render("pull_request/checks.md", verification=result)
    assert f"⚠️ `{gate}`: red on the base too" in text


async def test_a_second_copy_is_new_and_is_all_that_is_shown(judge):
    result = await judge(BASE, [("app/old.py", "V0 =", "len(missing)\nV0 =")], LINT, change_class="refactor")
    assert outcome(result) == "failed gate_failed"
    assert result.gates[0].output == "app/old.py:1: F821 Undefined name `missing`"
    assert result.reasons[0].subjects == [result.gates[0].output]


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ("ruff check --no-such-option", "unproven gate_broken"),
        (f"{LINT} && pytest", "unproven gate_broken"),
        (f"{LINT} && no-such-linter", "unproven gate_broken"),
        (f"{LINT}; no-such-linter", "unproven gate_broken"),
    ],
)
async def test_what_did_not_run_is_not_excused(judge, gate, expected):
    assert (
        outcome(await judge(BASE, [("app/old.py", "", "A = 1\n")], gate, change_class="refactor")) == expected
    )


UNUSED_IMPORT = "ruff check --no-cache --select F401"
CHAIN = f"cd app && {LINT}821 && {UNUSED_IMPORT} 2>&1"
SCRIPTS = {"lint": f"{LINT}821 && npm run imports", "imports": UNUSED_IMPORT}
CHAINED = BASE | {"app/unused.py": "import os\n", "app/package.json": json.dumps({"scripts": SCRIPTS})}


@pytest.mark.parametrize("gate", [CHAIN, "cd app && npm run lint"], ids=["shell", "package script"])
async def test_a_red_linter_does_not_hide_the_next_in_its_chain(judge, gate):
    result = await judge(CHAINED, [("app/unused.py", "", "import re\n")], gate, change_class="refactor")
    assert outcome(result) == "failed gate_failed"
    assert result.reasons[0].subjects == ["unused.py:2: F401 [*] `re` imported but unused"]


async def test_repairing_the_first_linter_of_a_chain_leaves_the_next_excused(judge):
    result = await judge(CHAINED, [("app/old.py", "missing", "V1")], CHAIN, change_class="refactor")
    assert outcome(result) == "passed" and notes(result)["already_red"] == [CHAIN]


async def test_a_linter_that_the_change_breaks_is_not_excused(judge):
    result = await judge(BASE, [("ruff.toml", "not toml")], LINT, change_class="refactor")
    assert result.verdict == "failed" and not result.gates[0].excused


ESLINT = (
    "\n/repo/a.js\n  1:5  warning  'u' is unused  no-unused-vars\n  2:1  error  No debugger  no-debugger\n"
)
ESLINT_ERROR = "a.js:2: error No debugger no-debugger"
OUTPUTS = {
    "flake8": ("./a.py:1:1: F401 'os' imported but unused", ["a.py:1: F401 'os' imported but unused"]),
    "mypy": ("a.py:2: error: Bad  [misc]\na.py:2: note: See\nFound 1 error", ["a.py:2: error: Bad [misc]"]),
    "pyright": ("/repo/a.py\n  /repo/a.py:2:9 - error: Bad\n1 error", ["a.py:2: error: Bad"]),
    "eslint": (ESLINT, [ESLINT_ERROR]),
    "turbo": (ESLINT.replace("\n", "\n@x/web:lint: "), [f"@x/web {ESLINT_ERROR}"]),
    "pnpm": (
        "apps/a lint: /repo/a.js\napps/b lint: b.js\napps/a lint:   2:1  error  No debugger  no-debugger",
        [f"apps/a {ESLINT_ERROR}"],
    ),
    "biome": (
        "a.js:1:5 lint/a ━━━\n\n  ! Unused.\n\na.js:2:1 lint/b  FIXABLE  ━━━\n\n  × Bad.\n",
        ["a.js:2: × Bad. lint/b"],
    ),
    "oxlint": ("  \x1b[1m×\x1b[0m eslint(a): Bad\n   ╭─[a.js:2:1]", ["a.js:2: × eslint(a): Bad"]),
    "prettier": ("[warn] a.ts\n[warn] Code style issues found in 1 file.", ["a.ts: is not formatted"]),
    "tsc": ("a.ts(1,7): error TS2322: Bad.", ["a.ts:1: error TS2322: Bad."]),
    "go vet": ("# m\nvet: ./a.go:3:23: undefined: x", ["a.go:3: undefined: x"]),
    "golangci-lint": (
        "a.go:3:2: Unchecked (errcheck)\n\tf()\n\t^\n1 issues:",
        ["a.go:3: Unchecked (errcheck)"],
    ),
    "clippy": (
        "error: Bad\n --> src/a.rs:1:17\nnote: set here\n --> src/b.rs:1:1\nerror: could not compile `m`",
        ["src/a.rs:1: error: Bad"],
    ),
    "cargo fmt": ("Diff in /repo/src/a.rs:1:\n-a\n+b", ["src/a.rs:1: is not formatted"]),
    "checkstyle": (
        "[WARN] /repo/A.java:3:5: Bad. [Rule]\n[ERROR] You have 1 Checkstyle violation.",
        ["A.java:3: Bad. [Rule]"],
    ),
    "javac": ("A.java:3: error: cannot find symbol\n1 error", ["A.java:3: error: cannot find symbol"]),
    "maven": ("[ERROR] /repo/A.java:[3,5] Bad\n" * 2, ["A.java:3: Bad"]),
    "kotlin": ("e: file:///repo/A.kt:3:5 Bad\nw: file:///repo/A.kt:4:5 Unused", ["A.kt:3: Bad"]),
    "only warnings": ("[WARNING] /repo/A.java:[3,5] Old\n[ERROR] Could not resolve dependencies", []),
    "some left out": ("A.java:3: error: Bad\nonly showing the first 100 errors, of 120 total", []),
    "one package crashed": (f"{ESLINT}\nweb:lint: sh: 1: eslint: not found", []),
}


@pytest.mark.parametrize("tool", OUTPUTS)
def test_the_errors_in_each_tools_output(tool):
    output, expected = OUTPUTS[tool]
    found = read_diagnostics("make lint", output, [Path("/repo")])
    assert [str(each) for each in found if not each.warning] == expected
    assert bool(found) == bool(expected)


def test_warnings_count_where_they_fail_the_gate():
    assert [each.warning for each in read_diagnostics("eslint --max-warnings 0", ESLINT, [])] == [
        False,
        False,
    ]


def test_a_gate_has_run_if_it_is_green_or_says_what_is_wrong():
    stored = {"status": 1, "output": "", "seconds": 1, "runners": [], "tests": [], "unloaded": []}
    red = GateRun.model_validate(stored | {"cut_short": False})
    readable = red.model_copy(update={"diagnostics": read_diagnostics("", ESLINT, [])})
    assert has_run("npm run lint", readable) and has_run("true", red.model_copy(update={"status": 0}))
    assert not has_run("npm run lint", red) and not has_run("npm run lint && npm test", readable)
    assert not has_run("npm run lint", readable.model_copy(update={"status": None}))


def test_a_build_that_runs_tests_is_a_test_gate():
    assert all(
        map(runs_no_tests, ["mvn -B package -DskipTests", "./gradlew build -x test", "pnpm type-check"])
    )
    assert not any(
        map(runs_no_tests, ["./gradlew build", "vitest run --typecheck", "pnpm lint && vitest run"])
    )
