import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.octo import split_text

LINES = [f"line {number} 限流" for number in range(900)]


def test_text_that_fits_is_left_alone():
    assert split_text("👍" * 3500) == ["👍" * 3500]


def test_long_text_is_cut_at_line_ends():
    parts = split_text("\n".join(LINES))
    assert len(parts) == 4
    assert [line for part in parts for line in part.split("\n")] == LINES


def test_one_endless_line_is_cut_within():
    parts = split_text("字" * 9000)
    assert (len(parts), "".join(parts)) == (3, "字" * 9000)


@pytest.mark.parametrize("marker", ["````", "~~~"])
def test_a_cut_code_block_is_closed_and_reopened(marker):
    code = ["```", *LINES]
    parts = split_text("\n".join([f"{marker}python", *code, marker]))
    assert len(parts) == 4
    assert all(part.startswith(f"{marker}python\n") and part.endswith(f"\n{marker}") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == code


def test_prose_after_a_block_or_inline_code_is_not_fenced():
    parts = split_text("\n".join(["```", "code", "```", "```inline```", *LINES]))
    assert not any("`" in part for part in parts[1:])


def test_a_cut_leaves_no_empty_code_block():
    assert split_text(f"{'a' * 3000}\n```go\n{'b' * 900}\n```") == ["a" * 3000, f"```go\n{'b' * 900}\n```"]


@settings(deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.sampled_from(["```", "```go", "~~~", "", " " * 20 + "`" * 40 + "g" * 4000, "`" * 5000])
        | st.integers(0, 8000).map(lambda length: "字" * length)
    )
)
def test_every_part_fits_and_no_text_is_lost(lines):
    text = "\n".join(lines)
    parts = split_text(text)
    assert all(len(part) <= 3500 for part in parts)
    assert "".join(parts).count("字") == text.count("字")
