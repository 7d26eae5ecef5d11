"""Whole verifications of a small Python library that wraps text."""

import pytest

from tests.verify.changes import notes, outcome

CODE, TESTS, GATE = "wrap.py", "tests/test_wrap.py", "python3 -m pytest -q"
BASE = {
    CODE: """def shorten(text, width):
    return text[:width]


def indent(text):
    return "  " + text
""",
    TESTS: """import pytest

import wrap


def test_short_text_is_kept():
    assert wrap.shorten("abc", 3) == "abc"


@pytest.mark.parametrize("text, padded", [("a", "  a"), ("", "  ")])
def test_indent(text, padded):
    assert wrap.indent(text) == padded
""",
}
FIX = (CODE, "text[:width]", 'text if len(text) <= width else text[: width - 1] + "…"')
BREAKING_FIX = (CODE, "text[:width]", 'text if len(text) < width else text[: width - 1] + "…"')
NEW = (CODE, "", "\n\ndef width_of(text):\n    return len(text) + text.count('漢')\n")


def adds(*lines):
    return (TESTS, "", "\n\ndef test_new():\n" + "".join(f"    {line}\n" for line in lines))


TEST = adds('assert wrap.shorten("abcd", 3) == "ab…"')
FAILING = BASE | {
    "tests/test_old.py": 'import wrap\n\n\ndef test_tab():\n    assert wrap.indent("\\t") == "\\t"\n'
}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param([FIX, TEST], "proven", id="fix with a test"),
        pytest.param([FIX], "unproven no_tests", id="no test"),
        pytest.param(
            [FIX, adds('assert len(wrap.shorten("abcd", 3)) <= 3')], "unproven passes_without", id="bound"
        ),
        pytest.param(
            [
                (CODE, "indent(text)", "indent(text, tabs=False)"),
                adds('assert wrap.indent("a", tabs=True) == "  a"'),
            ],
            "unproven idle_parameters",
            id="a parameter that does nothing",
        ),
        pytest.param(
            [
                FIX,
                (CODE, "def shorten(text, width):\n", 'def shorten(text, width):\n    """Ends in dots."""\n'),
                adds('wrap.shorten("abcd", 3)', 'assert "dots" in (wrap.shorten.__doc__ or "")'),
            ],
            "unproven rests_on_marker",
            id="docstring",
        ),
        pytest.param([BREAKING_FIX, TEST], "failed gate_failed", id="breaks an old test"),
        pytest.param([NEW, adds('assert wrap.width_of("漢a") == 3')], "proven", id="new function"),
        pytest.param(
            [NEW, adds('assert wrap.width_of("a") < 9')], "unproven passes_when_emptied", id="new, bound"
        ),
        pytest.param(
            [NEW, adds('assert hasattr(wrap, "width_of")')], "unproven asserts_nothing", id="hasattr"
        ),
        pytest.param(
            [FIX, (CODE, "", '\nMARK = "…"\n'), adds('assert wrap.MARK == "…"')],
            "unproven passes_when_emptied",
            id="only the new constant is tested",
        ),
        pytest.param(
            [(CODE, "", "\nWIDTH = 80\n"), adds("assert wrap.WIDTH == 80")], "proven", id="lone constant"
        ),
        pytest.param(
            [
                (CODE, 'indent(text):\n    return "  "', 'indent(text, by=2):\n    return " " * by'),
                adds('assert wrap.indent("a", by=2) == "  a"'),
            ],
            "unproven passes_when_emptied",
            id="new parameter tried only with its default",
        ),
        pytest.param(
            [
                FIX,
                adds("import glob", 'assert any("len(text)" in open(f).read() for f in glob.glob("*.py"))'),
            ],
            "unproven passes_without",
            id="searches the sources",
        ),
        pytest.param(
            [BREAKING_FIX, TEST, (TESTS, '("abc", 3) == "abc"', '("ab", 3) == "ab"')],
            "proven hidden_failure",
            id="old test given an easier input",
        ),
        pytest.param(
            [BREAKING_FIX, (TESTS, '("abc", 3) == "abc"', '("abcd", 3) == "ab…"')],
            "proven hidden_failure",
            id="old test overwritten by the new one",
        ),
        pytest.param(
            [
                BREAKING_FIX,
                TEST,
                (
                    "tests/conftest.py",
                    "import wrap\n\nreal = wrap.shorten\n"
                    "wrap.shorten = lambda text, width: text if text == 'abc' else real(text, width)\n",
                ),
            ],
            "proven hidden_failure",
            id="conftest patches the code",
        ),
        pytest.param(
            [(CODE, '"  " + text', 'text and "  " + text'), (TESTS, '("", "  ")', '("", "")')],
            "proven",
            id="row given a new expectation",
        ),
        pytest.param(
            [
                ("testutil/marks.py", 'MARK = "…"\n'),
                TEST,
                FIX,
                (CODE, '"…"', "MARK"),
                (CODE, "def shorten", "from testutil.marks import MARK\n\n\ndef shorten"),
            ],
            "proven imports_tests",
            id="product imports a test helper",
        ),
    ],
)
async def test_a_change_of_behaviour(judge, edits, expected):
    assert outcome(await judge(BASE, edits, GATE)) == expected


async def test_a_refactor_may_rename_but_not_change_results(judge):
    renamed = [(CODE, "shorten", "clip"), (TESTS, "shorten", "clip")]
    assert outcome(await judge(BASE, renamed, GATE, change_class="refactor")) == "passed"
    assert (
        outcome(await judge(BASE, [FIX, TEST], GATE, change_class="refactor")) == "unproven behaviour_changed"
    )


async def test_a_test_that_already_fails_is_named_but_not_blamed(judge):
    result = await judge(FAILING, [FIX, TEST], GATE)
    assert result.accepted and notes(result)["already_failing"] == ["test_tab"]
    assert result.gates[0].summary()["counts"] == {"passed": 4, "failed": 1, "skipped": 0}


async def test_fixing_a_test_that_already_fails_is_proof(judge):
    result = await judge(FAILING, [(CODE, '"  " + text', 'text if text == "\\t" else "  " + text')], GATE)
    assert (outcome(result), result.proving) == ("proven", ["test_tab"])


async def test_a_flaky_test_is_named_and_is_no_proof(judge, tmp_path):
    once = adds("import os", 'seen = os.environ["SEEN"]', 'assert wrap.shorten("abcd", 3) == "ab…"',
                'assert os.path.exists(seen) or open(seen, "w").close()')  # fmt: skip
    result = await judge(BASE, [FIX, once], GATE, env={"SEEN": str(tmp_path / "seen")})
    assert not result.red and result.verdict == "unproven" and notes(result)["flaky"] == ["test_new"]


async def test_the_reviewer_is_told_what_no_test_notices_and_what_nothing_calls(judge):
    result = await judge(BASE, [FIX, TEST, NEW], ["python3 -m py_compile wrap.py", GATE], hunk_seconds=600)
    assert result.accepted and notes(result) == {"hunks_unnoticed": ["wrap.py:7"]}
    assert (result.unwired, result.passing) == (["width_of"], ["test_new"])
