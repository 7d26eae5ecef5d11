import json

import pytest

from bot.verify.runners.gate import run_gate

# The same tests for Jest and Vitest.
TYPESCRIPT = {
    "web/cart.ts": "export const half = (total: number): number => total / 2;\n",
    "web/broken.test.ts": 'import { capped } from "./nowhere";\ntest("caps", () => { capped(); });\n',
    "web/cart.test.ts": """
        import * as cart from "./cart";

        describe("cart", () => {
          test("wrong", () => { console.log("ok 1 - printed"); expect(cart.half(4)).toBe(3); });
          test.each([2, 4])("halves %i", (total: number) => { expect(cart.half(total)).toBe(total / 2); });
          test("new", () => { (cart as any).capped(); });
          test("twin", () => {});
          test("twin", () => {});
          test.skip("skipped", () => {});
          test.todo("todo");
        });
        """,
}
EXPECTED = {
    "cart > wrong": ("failed", False),
    "cart > halves 2": ("passed", False),
    "cart > halves 4": ("passed", False),
    "cart > new": ("failed", True),
    "cart > twin": ("passed", False),
    "cart > twin #2": ("passed", False),
    "cart > skipped": ("skipped", False),
    "cart > todo": ("skipped", False),
}
JEST = {
    "web/package.json": json.dumps(
        {
            "scripts": {"test": "NODE_OPTIONS=--no-warnings jest --bail -i"},
            "jest": {"preset": "ts-jest", "reporters": ["default", "./own.js"]},
        }
    ),
    "web/tsconfig.json": '{"compilerOptions": {"isolatedModules": true, "esModuleInterop": true}}',
    "web/own.js": 'module.exports = class { onRunComplete() { console.log("own reporter ran") } };',
}
VITEST = {
    "web/package.json": '{"type": "module", "scripts": {"test": "vitest --bail 1"}}',
    "web/vitest.config.js": 'export default { test: { globals: true, reporters: ["default", "./own.js"] } };',
    "web/own.js": 'export default class { onInit() { console.log("own reporter ran") } }',
}
NODE = {
    "package.json": '{"scripts": {"test": "node --test --test-force-exit"}}',
    "cart.js": "exports.half = (total) => total / 2;",
    "test/broken.test.mjs": 'import { capped } from "../cart.js";',
    "test/cart.test.mjs": """
        import assert from "node:assert";
        import { describe, test } from "node:test";
        import cart from "../cart.js";

        describe("cart", () => {
          test("wrong", () => { console.log("ok 1 - printed"); assert.equal(cart.half(4), 3); });
          for (const total of [2, 4]) test(`halves ${total}`, () => {});
          test("new", () => cart.capped());
          test("twin", () => {});
          test("twin", () => {});
          test.skip("skipped", () => {});
          test("todo", { todo: true }, () => assert.fail());
        });
        """,
}


@pytest.mark.parametrize("runner, files", [("jest", JEST), ("vitest", VITEST)], ids=["jest", "vitest"])
async def test_typescript_behind_npm_in_a_subfolder_keeps_its_own_reporter(project, runner, files):
    run = await run_gate(project(TYPESCRIPT | files, js=True), "cd web && npm test", timeout=240)
    assert {test.name: (test.status, test.missing_name) for test in run.tests} == EXPECTED, run.output
    assert run.tests[0].id == "web/cart.test.ts::cart > halves 2"
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (
        1,
        [runner],
        ["web/broken.test.ts"],
        False,
    )
    assert "own reporter ran" in run.output and "2 failed" in run.output


async def test_jest_that_is_left_with_status_zero_is_cut_short(project):
    files = {"package.json": "{}", "a.test.js": 'test("leaves", () => process.exit(0));'}
    worktree = project(files, js=True, sandbox="none")
    run = await run_gate(worktree, "node_modules/.bin/jest", timeout=240)
    assert (run.status, run.runners, run.cut_short) == (0, ["jest"], True)


async def test_nodes_own_runner_behind_npm(project):
    run = await run_gate(project(NODE, needs=["npm"]), "npm test", timeout=240)
    assert {test.name: (test.status, test.missing_name) for test in run.tests} == EXPECTED, run.output
    assert run.tests[0].id == "test/cart.test.mjs::cart > halves 2"
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (
        1,
        ["node"],
        ["test/broken.test.mjs"],
        False,
    )
    assert "halves 2" in run.output


async def test_a_node_test_file_that_is_left_with_status_zero_is_cut_short(project):
    files = {"a.test.js": 'require("node:test")("leaves", () => process.exit(0));'}
    gate = "node --test --test-reporter=junit --test-reporter-destination=own.xml a.test.js"
    worktree = project(files, needs=["node"], sandbox="none")
    run = await run_gate(worktree, gate, timeout=240)
    assert (run.status, run.tests, run.cut_short) == (0, [], True)
    assert "<testsuites>" in (worktree.tree / "own.xml").read_text()


async def test_mocha_in_each_package_of_a_workspace_although_the_first_fails(project):
    tests = 'describe("cart", () => { it("new", () => capped()); it("ok", () => {}); it.skip("later"); });'
    # A failing `pnpm run` inside the script must still fail.
    scripts = {"test": "pnpm run unit && echo went on", "unit": "mocha --bail"}
    files = {"package.json": "{}", "pnpm-workspace.yaml": "packages: [a, b, c]"}
    for name, text in {"a": tests, "b": tests, "c": 'require("./nowhere");'}.items():
        files[f"{name}/package.json"] = json.dumps({"name": name, "scripts": scripts})
        files[f"{name}/test/cart.js"] = text
    gate = 'PATH="$PWD/node_modules/.bin:$PATH" pnpm -r --workspace-concurrency=1 test'
    run = await run_gate(project(files, js=True, sandbox="none"), gate, timeout=240)
    assert {test.id: (test.status, test.missing_name) for test in run.tests} == {
        f"{package}/test/cart.js::cart > {name}": (status, name == "new")
        for package in "ab"
        for name, status in {"new": "failed", "ok": "passed", "later": "skipped"}.items()
    }, run.output
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (1, ["mocha"], ["c/test/cart.js"], False)
    assert "went on" not in run.output.splitlines()
