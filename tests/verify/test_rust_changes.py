"""Whole verifications of a small Rust crate, whose tests live in its source file."""

import pytest

from tests.verify.changes import outcome

CODE = "src/lib.rs"
BASE = {
    "Cargo.toml": '[package]\nname = "pages"\nversion = "0.1.0"\nedition = "2021"\n',
    CODE: """/// How many pages the items fill.
pub fn pages(items: u32, size: u32) -> u32 {
    items / size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_pages() {
        assert_eq!(pages(20, 10), 2);
    }
}
""",
}
FIX = (CODE, "items / size", "items.div_ceil(size)")
NEW = (
    CODE,
    "#[cfg(test)]",
    "pub fn last(items: u32) -> Option<u32> {\n    items.checked_sub(1)\n}\n\n#[cfg(test)]",
)


def adds(body):
    return (
        CODE,
        "    use super::*;\n",
        f"    use super::*;\n\n    #[test]\n    fn new() {{\n        {body}\n    }}\n",
    )


TEST = adds("assert_eq!(pages(21, 10), 3);")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param([FIX, TEST], "proven", id="inline test"),
        pytest.param(
            [FIX, (CODE, "fill.\n", "fill.\n/// ```\n/// assert_eq!(pages::pages(21, 10), 3);\n/// ```\n")],
            "proven",
            id="doc test",
        ),
        pytest.param([NEW, adds("assert_eq!(last(3), Some(2));")], "proven", id="new function"),
        pytest.param(
            [NEW, adds("assert!(last(3) < Some(9));")], "unproven passes_when_emptied", id="new, bound"
        ),
        pytest.param(
            [(CODE, "items / size", "items / size + 1"), TEST, (CODE, "fn full", "#[ignore]\n    fn full")],
            "proven hidden_failure",
            id="broken test ignored",
        ),
    ],
)
async def test_a_change_of_behaviour(judge, edits, expected):
    assert outcome(await judge(BASE, edits, "cargo test --offline")) == expected
