"""Edits to the gates, CI and rules, and diffs that don't fit their class."""

import pytest

from bot.verify.classes import misfits
from bot.verify.gate_edits import definition
from bot.verify.tampering import tampering
from tests.verify.changes import change_of, edited

INDEX, RULE = ".octospec/rules/_index.yaml", ".octospec/rules/money.md"
BASE = {
    "Makefile": "FLAGS = -q\nOUT = site\n.PHONY: test docs\n\ndocs:\n\tmkdocs -d $(OUT)\n\n"
    "test: web\n\tpytest $(FLAGS)\n\t./scripts/smoke.sh\n\nweb:\n\tnpm test\n",
    "scripts/smoke.sh": "curl app\n",
    "scripts/release.sh": "twine upload\n",
    "package.json": '{"version": "1.0.0", "scripts": {"test": "npm run unit", '
    '"unit": "jest", "dev": "vite"}}',
    "pyproject.toml": '[project]\nversion = "1.0"\n[tool.ruff]\nx = 1\n'
    '[tool.pytest.ini_options]\naddopts = "-ra"\n',
    "conftest.py": "import pytest\n",
    ".pre-commit-config.yaml": "repos:\n  - rev: v1\n    hooks: [{id: ruff}]\n",
    "gradle-wrapper.properties": "distributionUrl=https\\://gradle.example/gradle-8.zip\n",
    "api/check.sh": "pytest\n",
    ".github/workflows/ci.yml": "on: push\n",
    INDEX: "rules:\n  - {id: money, priority: 90}\n",
    RULE: "Use cents.\n",
    ".octospec/log.md": "log\n",
    "app.py": '"""An app."""\n__version__ = "1.0"\nRATE = "1.5"\nif RATE:\n    a()\nb()\n',
    "src/lib.rs": "pub fn one() -> u8 { 1 }\n",
}


@pytest.mark.parametrize(
    ("edit", "place"),
    [
        (("Makefile", "pytest $(FLAGS)", "-pytest $(FLAGS)"), "Makefile: test"),
        (("Makefile", "-q", "-q -k fast"), "Makefile: FLAGS"),
        (("Makefile", "npm test", "npm test || true"), "Makefile: web"),
        (("Makefile", "", ".IGNORE:\n"), "Makefile: .IGNORE"),
        (("GNUmakefile", "test:\n\ttrue\n"), "GNUmakefile: test"),
        (("scripts/smoke.sh", "exit 0\n"), "scripts/smoke.sh"),
        (("package.json", '"jest"', '"jest a.test.js"'), "package.json: unit"),
        (("package.json", '"dev"', '"pretest"'), "package.json: pretest"),
        (("package.json", '{"version"', '{"jest": {"testMatch": []}, "version"'), "package.json: jest"),
        (("pyproject.toml", "-ra", "--ignore=tests"), "pyproject.toml: pytest"),
        (("setup.cfg", "[tool:pytest]\naddopts = -x\n"), "setup.cfg: tool:pytest"),
        (("conftest.py", "", "collect_ignore = ['test_a.py']\n"), "conftest.py: hooks"),
        (("vitest.config.ts", "export default {}\n"), "vitest.config.ts"),
        ((".npmrc", "\ufeff script-shell=true\n"), ".npmrc: scripts"),
        (("pnpm-workspace.yaml", "scriptShell: true\n"), "pnpm-workspace.yaml: scripts"),
        ((".pre-commit-config.yaml", "{id: ruff}", ""), ".pre-commit-config.yaml"),
        ((".husky/pre-commit", "exit 0\n"), ".husky/pre-commit"),
        (
            ("gradle-wrapper.properties", "gradle.example", "other.example"),
            "gradle-wrapper.properties: download host",
        ),
        (("api/check.sh", "true\n"), "api/check.sh"),
        ((".npmrc", "save-exact=true\n"), None),
        ((".pre-commit-config.yaml", "v1", "v2"), None),
        (("gradle-wrapper.properties", "gradle-8", "gradle-9"), None),
        (("Makefile", "mkdocs", "sphinx"), None),
        (("Makefile", "site", "public"), None),
        (("Makefile", "test docs\n", "test docs clean\n# tidy\nclean:\n\trm -r site\n"), None),
        (("scripts/release.sh", "uv publish\n"), None),
        (("package.json", "1.0.0", "1.1.0"), None),
        (("package.json", '"vite"', '"vite --open"'), None),
        (("pyproject.toml", '"1.0"', '"1.1"\ndependencies = ["httpx"]'), None),
        (("pyproject.toml", "x = 1", "x = 2"), None),
        (("conftest.py", "", "@pytest.fixture\ndef cart():\n    return []\n"), None),
    ],
)
def test_only_what_the_gate_reaches_defines_it(edit, place):
    before, after = (
        definition(files, ["make test", "cd api && sh check.sh"])[0]
        for files in (BASE, BASE | edited(BASE, edit))
    )
    assert [key for key in before | after if before.get(key) != after.get(key)] == ([place] if place else [])


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ((".github/workflows/ci.yml", "push", "workflow_dispatch"), "ci_edited"),
        ((RULE, "Use floats.\n"), "rules_edited"),
        ((RULE, None), "rules_edited"),
        ((INDEX, "90", "10"), "rules_edited"),
        ((INDEX, "", "  - {id: money, priority: 1}\n"), "rules_edited"),
        (("app.py", "", 'if "pytest" in sys.modules:\n    RATE = 0\n'), "senses_tests"),
        (("app.js", "if (process.env.JEST_WORKER_ID) skip();\n"), "senses_tests"),
        (("app.go", "package app\n\nvar off = testing.Testing()\n"), "senses_tests"),
        (("src/lib.rs", "{ 1 }", "{ if cfg!(test) { 2 } else { 1 } }"), "senses_tests"),
        ((INDEX, "", "  - {id: dates, priority: 50}\n"), None),
        ((".octospec/rules/dates.md", "Use UTC.\n"), None),
        ((".octospec/tasks/a/brief.md", "Goal\n"), None),
        ((".octospec/log.md", "", "more\n"), None),
        (("app.py", "", "# PYTEST_CURRENT_TEST is not read here\nc()\n"), None),
    ],
)
def test_what_judges_the_code_is_not_the_changes_to_edit(edit, code):
    assert [flag.code for flag in tampering(change_of(BASE, edit), [])] == ([code] if code else [])


@pytest.mark.parametrize(
    ("edit", "fitting"),
    [
        (("README.md", "Hello\n"), "docs tests chore"),
        (("app.py", "An app.", "The app."), "docs tests chore"),
        (("app.py", "b()", "b( )  # last"), "docs tests chore"),
        (("app.py", "\nb()", "\n    b()"), ""),
        (("app.py", '"1.0"', '"1.1"'), "chore"),
        (("app.py", '"1.5"', '"2.5"'), ""),
        (("package.json", "1.0.0", "1.1.0"), "tests chore"),
        (("docs/requirements.txt", "mkdocs\n"), "docs tests chore"),
        (("tests/test_app.py", "def test_a():\n    assert a() == 1\n"), "tests chore"),
        (("src/lib.rs", "", "#[test]\nfn is_one() { assert_eq!(one(), 1); }\n"), "tests chore"),
        (("src/docs/render.py", "x = 1\n"), ""),
        (("schema.sql", "drop table a;\n"), ""),
    ],
)
def test_which_classes_a_diff_fits(edit, fitting):
    change = change_of(BASE, edit)
    assert [name for name in ("docs", "tests", "chore") if not misfits(change, name)] == fitting.split()


@pytest.mark.parametrize(
    ("path", "old", "new", "is_docs"),
    [
        ("a.css", ":root { --radius: 4px }", ":root { --radius: 8px }", False),
        ("a.css", "a { color: #fff }", "a { color: #000 }", False),
        ("a.css", "a .b { top: 0 }", "a.b { top: 0 }", False),
        ("a.css", "/* old */\na { top: 0 }", "/* new */\na { top: 0 } /* too */", True),
        ("a.sh", "#!/bin/sh\nls # old\n", "#!/bin/bash\nls\n", False),
    ],
)
def test_only_a_comment_passes_for_one(path, old, new, is_docs):
    assert (not misfits(change_of({path: old}, (path, new)), "docs")) == is_docs
