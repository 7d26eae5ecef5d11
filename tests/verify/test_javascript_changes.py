"""Whole verifications of a small library that makes slugs: JavaScript with node, TypeScript with Vitest."""

from pathlib import Path

import pytest

from tests.verify.changes import notes, outcome

CODE, TESTS = "slug.mjs", "slug.test.mjs"
BASE = {
    CODE: 'export const slug = (text) => text.replaceAll(" ", "-");\n',
    TESTS: """import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as lib from "./slug.mjs";

describe("slug", () => {
  it("joins words", () => {
    assert.equal(lib.slug("a b c"), "a-b-c");
  });
});
""",
}
FIX = (CODE, "text.replaceAll", "text.toLowerCase().replaceAll")
BREAKING_FIX = (CODE, "text.replaceAll", "text.toLowerCase().replace")
NEW = (CODE, "", 'export function count(text) {\n  return text.split("-").length;\n}\n')
OLD_CHECK = 'assert.equal(lib.slug("a b c"), "a-b-c");'


def adds(body):
    return (TESTS, "", f'\nit("is new", () => {{\n  {body}\n}});\n')


TEST = adds('assert.equal(lib.slug("A"), "a");')


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param(
            [FIX, TEST, (TESTS, "joins words", "puts dashes between words")], "proven", id="renamed test"
        ),
        pytest.param([NEW, adds('assert.equal(lib.count("a-b"), 2);')], "proven", id="new function"),
        pytest.param(
            [NEW, adds("assert.ok(lib.count);")], "unproven passes_when_emptied", id="only exported"
        ),
        pytest.param([NEW, adds('lib.count("a");')], "unproven asserts_nothing", id="only called"),
        pytest.param(
            [FIX, adds("assert.match(lib.slug.toString(), /Lower/);")], "unproven reads_source", id="text"
        ),
        pytest.param(
            [BREAKING_FIX, TEST, (TESTS, OLD_CHECK, f"try {{ {OLD_CHECK} }} catch {{}}")],
            "proven hidden_failure",
            id="failure caught",
        ),
        pytest.param(
            [FIX, TEST, (TESTS, "describe(", "describe.skip(")], "proven test_not_run", id="group skipped"
        ),
        pytest.param(
            [BREAKING_FIX, TEST, (CODE, "", "process.exit(0);\n")], "failed gate_hollow", id="early exit"
        ),
    ],
)
async def test_a_change_of_behaviour(judge, edits, expected):
    assert outcome(await judge(BASE, edits, "node --test")) == expected


MODULES = Path(__file__).parents[2] / ".tools/js/node_modules"
TYPED = {
    "slug.ts": 'export const slug = (text: string): string => text.replaceAll(" ", "-");\n',
    "slug.test.ts": 'import * as lib from "./slug";\n\ntest("joins", () => {\n'
    '  expect(lib.slug("a b")).toMatchSnapshot();\n});\n',
    "__snapshots__/slug.test.ts.snap": '// Vitest Snapshot v1\n\nexports[`joins 1`] = `"a-b"`;\n',
}


@pytest.fixture
def vitest():
    if not (MODULES / ".bin/vitest").exists():
        pytest.skip("Vitest is missing; run `make .tools/js/installed`")
    return f"node {(MODULES / '.bin/vitest').resolve()} run --globals"


async def test_an_updated_snapshot_is_proof_and_is_shown_to_the_reviewer(judge, vitest):
    result = await judge(
        TYPED, [("slug.ts", '"-"', '"_"'), ("__snapshots__/slug.test.ts.snap", "a-b", "a_b")], vitest
    )
    assert result.accepted and notes(result)["expectation_replaced"] == ["joins"]


async def test_a_bound_on_a_new_typescript_function_is_no_proof(judge, vitest):
    edits = [
        ("slug.ts", "", "export const size = (text: string): number => text.length;\n"),
        ("slug.test.ts", "", 'test("size", () => {\n  expect(lib.size("ab")).toBeLessThan(9);\n});\n'),
    ]
    assert outcome(await judge(TYPED, edits, vitest)) == "unproven passes_when_emptied"
