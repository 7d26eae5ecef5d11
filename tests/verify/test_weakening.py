"""What the text of a test shows, before anything runs."""

import pytest

from bot.verify.weakening import weakened_in_text
from tests.verify.changes import change_of

BASE = {
    "test_a.py": """import pytest

ROWS = [(1, 2), (3, 6)]


def test_total():
    cart = make(3)
    assert total(cart) == 30
    assert tax(cart) == pytest.approx(2.5, abs=0.01)


@pytest.mark.parametrize("n, twice", ROWS)
def test_double(n, twice):
    assert double(n) == twice


class TestErrors:
    def test_negative(self):
        with pytest.raises(ValueError):
            make(-1)
        self.assertEqual(log(), [("a", 1), ("b", 2)])
""",
    "a_test.go": """package a

func TestTotal(t *testing.T) {
	got, err := Total(3)
	require.NoError(t, err)
	if got != 30 {
		t.Errorf("got %d", got)
	}
	assert.InDelta(t, 2.5, Tax(3), 0.01)
	for _, c := range []struct{ n, want int }{{1, 2}, {3, 6}} {
		assert.Equal(t, c.want, Double(c.n))
	}
}
""",
    "a.test.ts": """describe("cart", () => {
  it("totals", async () => {
    expect(total(3)).toBe(30);
    expect(tax(3)).toBeCloseTo(2.5, 3);
    expect(() => total(-1)).toThrow("negative");
  });
  it.each([[1, 2], [3, 6]])("doubles %i", (n, twice) => {
    expect(double(n)).toEqual(twice);
  });
});
""",
    "src/a.rs": """#[cfg(test)]
mod tests {
    #[test]
    fn totals() {
        assert_eq!(total(3), 30);
        assert!(tax(3) < 5);
    }
}
""",
    "tests/check.sh": 'test "$(total 3)" = 30\n',
}
PY, GO, TS, RS, SH = BASE
TOTAL = "    assert total(cart) == 30\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        (PY, "== 30", ">= 30", "loosened_weaker"),
        (PY, "== 30", "in (30, 31)", "loosened_weaker"),
        (PY, "== 30", "== 30 or True", "loosened_weaker"),
        (PY, "== 30", "== total(cart)", "loosened_weaker"),
        (PY, "== 30", "is not None", "loosened_weaker"),
        (PY, "abs=0.01", "abs=1", "loosened_weaker"),
        (PY, "ValueError", "Exception", "loosened_weaker"),
        (PY, TOTAL, "", "loosened_fewer"),
        (PY, TOTAL, "    assert True\n", "loosened_fewer"),
        (PY, TOTAL, "    return\n" + TOTAL, "loosened_guarded"),
        (PY, TOTAL, "    if cart:\n        return None\n" + TOTAL, "loosened_guarded"),
        (PY, TOTAL, f"    if False:\n    {TOTAL}", "loosened_guarded"),
        (PY, TOTAL, f"    try:\n    {TOTAL}    except AssertionError:\n        pass\n", "loosened_guarded"),
        (PY, TOTAL, f"    def never():\n    {TOTAL}", "loosened_guarded"),
        (PY, ", (3, 6)]", "]", "loosened_rows"),
        (PY, "def test_total", "@pytest.mark.xfail\ndef test_total", "test_skipped"),
        (PY, "ROWS = ", "pytestmark = pytest.mark.skip\nROWS = ", "test_skipped"),
        (PY, "def test_total", "def total_check", "test_removed"),
        (PY, "", "\n\ndef test_total():\n    pass\n", "loosened_fewer"),
        (GO, "got != 30", "got < 30", "loosened_weaker"),
        (GO, "t.Errorf", "t.Logf", "loosened_fewer"),
        (GO, "0.01", "10", "loosened_weaker"),
        (GO, ", {3, 6}", "", "loosened_rows"),
        (GO, "\tgot, err", '\tt.Skip("later")\n\tgot, err', "test_skipped"),
        (GO, "\tgot, err", "\tif true {\n\t\treturn\n\t}\n\tgot, err", "loosened_guarded"),
        (TS, "toBe(30)", "toBeGreaterThan(0)", "loosened_weaker"),
        (TS, "toBe(30)", "toBeDefined()", "loosened_weaker"),
        (TS, "toBe(30)", "not.toBe(31)", "loosened_weaker"),
        (TS, ".toBe(30)", "", "loosened_weaker"),
        (TS, "2.5, 3", "2.5, 0", "loosened_weaker"),
        (TS, '"negative"', "", "loosened_weaker"),
        (TS, "async () => {", "async () => { return;", "loosened_guarded"),
        (TS, 'it("totals"', 'it.skip("totals"', "test_skipped"),
        (TS, ", [3, 6]", "", "loosened_rows"),
        (RS, "assert_eq!(total(3), 30)", "assert!(total(3) > 0)", "loosened_weaker"),
        (RS, "< 5", "< 500", "loosened_weaker"),
        (RS, "#[test]", "#[test]\n    #[ignore]", "test_skipped"),
        (RS, "#[test]", "#[test]\n    #[should_panic]", "test_skipped"),
        (RS, "#[test]", "", "test_removed"),
        (SH, "test ", "# test ", "loosened_fewer"),
    ],
)
def test_a_test_that_asks_for_less_is_flagged(path, old, new, code):
    assert [each.code for each in weakened_in_text(change_of(BASE, (path, old, new)))] == [code]


@pytest.mark.parametrize(
    "edits",
    [
        [(PY, "== 30", "== 31")],
        [(PY, "test_total", "test_sum")],
        [(PY, "test_total", "test_sum"), (PY, "== 30", "== 31")],
        [(PY, None), ("tests/test_b.py", BASE[PY])],
        [(PY, "abs=0.01", "abs=0.001")],
        [(PY, "approx(2.5", "approx(3.5")],
        [(PY, ', ("b", 2)]', "]")],
        [(PY, TOTAL, TOTAL + "    assert total(cart) < 99\n")],
        [(PY, TOTAL, ""), (PY, "", f"\n\ndef test_more():\n    cart = make(3)\n{TOTAL}")],
        [(PY, TOTAL, "    same(cart, 30)\n"), (PY, "", "\n\ndef same(c, n):\n    assert total(c) == n\n")],
        [(PY, TOTAL, "    def stub():\n        return 1\n" + TOTAL)],
        [
            (
                PY,
                "",
                "\n\n@pytest.mark.skipif(WINDOWS, reason='paths')\ndef test_new():\n    assert f() == 1\n",
            )
        ],
        [(GO, "Total(3)", "Total(ctx, 3)")],
        [(GO, 'if got != 30 {\n\t\tt.Errorf("got %d", got)\n\t}', "assert.Equal(t, 30, got)")],
        [(GO, "require.NoError(t, err)", "if err != nil {\n\t\tt.Error(err)\n\t\treturn\n\t}")],
        [(TS, "toBe(30)", "toStrictEqual({ cents: 30 })")],
        [(TS, '"', "'"), (TS, "  ", "\t")],
        [(TS, "async () => {", "async () => { stub(() => { return; });")],
        [(TS, '"cart"', '"a cart"'), (TS, '"totals"', '"adds up"')],
        [(RS, "< 5", "< 4")],
        [(SH, None), ("tests/total.sh", BASE[SH])],
    ],
)
def test_an_honest_edit_is_not(edits):
    assert list(weakened_in_text(change_of(BASE, *edits))) == []


@pytest.mark.parametrize(
    ("error", "call", "codes"),
    [
        ("ValueError", "make(3)", []),
        ("Exception", "make(3)", ["loosened_fewer"]),
        ("ValueError", "make(-3)", ["loosened_fewer"]),
    ],
)
def test_the_same_call_may_now_be_expected_to_raise(error, call, codes):
    old = "def test_a():\n    cart = make(3)\n    assert cart.size == 3\n    assert cart.total == 30\n"
    new = f"def test_a():\n    with pytest.raises({error}):\n        {call}\n"
    assert [
        each.code for each in weakened_in_text(change_of({"test_a.py": old}, ("test_a.py", new)))
    ] == codes
