"""Whole verifications of a small Go package that spaces out retries."""

import pytest

from tests.verify.changes import outcome

CODE, TESTS = "retry.go", "retry_test.go"
BASE = {
    "go.mod": "module example.test/retry\n\ngo 1.21\n",
    CODE: "package retry\n\nfunc Delay(try int) int {\n\treturn 1 << try\n}\n",
    TESTS: """package retry

import "testing"

func TestDelay(t *testing.T) {
	cases := []struct{ try, want int }{
		{0, 1},
		{5, 32},
	}
	for _, c := range cases {
		if got := Delay(c.try); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
""",
}
NEW = (
    CODE,
    "package retry\n",
    """package retry

import "errors"

type Plan struct{ Tries int }

func NewPlan(tries int) (*Plan, error) {
	if tries < 0 {
		return nil, errors.New("negative")
	}
	return &Plan{Tries: tries}, nil
}
""",
)
LIMIT = [
    (CODE, "(try int) int {\n\treturn 1 << try", "(try, most int) int {\n\treturn min(1<<try, most)"),
    (TESTS, "Delay(c.try)", "Delay(c.try, 60)"),
]


def adds(body):
    return (TESTS, "", f"\nfunc TestNew(t *testing.T) {{\n\t{body}\n}}\n")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param(
            [NEW, adds('if p, _ := NewPlan(3); p.Tries != 3 { t.Fatal("tries") }')], "proven", id="new"
        ),
        pytest.param(
            [NEW, adds("if _, err := NewPlan(3); err != nil { t.Fatal(err) }")],
            "unproven passes_when_emptied",
            id="new function, only its error checked",
        ),
        pytest.param([*LIMIT, (TESTS, "{5, 32},", "{5, 32},\n\t\t{9, 60},")], "proven", id="new parameter"),
        pytest.param(LIMIT, "unproven passes_when_emptied", id="new parameter that no case reaches"),
        pytest.param(
            [(CODE, "1 << try", "min(1<<try, 30)"), (TESTS, "{5, 32}", "{9, 30}")],
            "proven hidden_failure",
            id="broken row swapped for another",
        ),
    ],
)
async def test_a_change_of_behaviour(judge, edits, expected):
    assert outcome(await judge(BASE, edits, "go test ./...")) == expected
