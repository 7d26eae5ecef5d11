"""A small repo for each way of building and testing, with a fix and its test."""

import json
from dataclasses import dataclass

from tests.verify.go import QUICK_BUILD


@dataclass(frozen=True)
class Shape:
    files: dict
    fix: list  # edits, as in tests.verify.changes
    gates: list
    lock: str = ""  # the command that writes its lock file
    tools: tuple = ()  # what that command needs


def package(**keys):
    return json.dumps({"name": "shop", "version": "1.0.0", **keys})


def workflow(*steps, name="ci", more=""):
    lines = "".join(f"      - {step}\n" for step in steps)
    job = f"jobs:\n  test:\n    runs-on: ubuntu-latest\n{more}    steps:\n{lines}"
    return {f".github/workflows/{name}.yml": f"on: [push, pull_request]\n{job}"}


# Each imports a dependency, and lies under src/, so nothing works unless it is installed.
PYTHON = {
    "src/shop/__init__.py": "import six\n\n\ndef cap(percent):\n    return percent\n",
    "tests/test_cap.py": "from shop import cap\n\n\ndef test_low():\n    assert cap(10) == 10\n",
}
PYTHON_FIX = [
    ("src/shop/__init__.py", "return percent", "return min(percent, 50)"),
    ("tests/test_cap.py", "", "\n\ndef test_high():\n    assert cap(80) == 50\n"),
]
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["six"]\n'
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
PYPROJECT = PROJECT + 'description = ""\n' + FLIT

NODE_TEST = """const test = require("node:test"), assert = require("node:assert"), cap = require("%s");
test("low", () => assert.equal(cap(10), 10));
"""
NODE_HIGH = 'test("high", () => assert.equal(cap(80), 50));\n'
NODE = {
    "package.json": package(scripts={"test": "node --test"}, dependencies={"is-number": "7.0.0"}),
    "cap.js": 'require("is-number");\nmodule.exports = (percent) => percent;\n',
    "cap.test.js": NODE_TEST % "./cap",
}
NODE_FIX = [("cap.js", "=> percent", "=> Math.min(percent, 50)"), ("cap.test.js", "", NODE_HIGH)]
NODE_TESTS = {"scripts": {"test": "node --test"}}
WORKSPACE = {
    "package.json": package(packageManager="pnpm@10.4.1", scripts={"test": "pnpm -r test"}),
    "pnpm-workspace.yaml": "packages: ['packages/*']\n",
    "packages/core/package.json": package(name="core", **NODE_TESTS),
    "packages/core/index.js": "module.exports = (percent) => percent;\n",
    "packages/core/cap.test.js": NODE_TEST % ".",
    "packages/web/package.json": package(name="web", dependencies={"core": "workspace:*"}, **NODE_TESTS),
    "packages/web/cap.test.js": NODE_TEST % "core",
    "packages/mail/package.json": package(name="mail", scripts={"test": "exit 1"}),
}

GO_TEST = 'func Test%s(t *testing.T) {\n\tif Cap(%d) != %d {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
GO = {
    "go/go.mod": "module shop\n\ngo 1.21\n",
    "go/cap.go": "package shop\n\nfunc Cap(percent int) int { return percent }\n",
    "go/cap_test.go": 'package shop\n\nimport "testing"\n\n' + GO_TEST % ("Low", 10, 10),
}

RUST_TEST = "#[test]\nfn %s() {\n    assert_eq!(shop::cap(%d), %d);\n}\n"
RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
    "shop/Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\n[lib]\ndoctest = false\n',
    "shop/src/lib.rs": "pub fn cap(percent: u32) -> u32 {\n    percent\n}\n",
    "shop/tests/cap.rs": RUST_TEST % ("low", 10, 10),
}

JAVA_TEST = "  @org.junit.Test public void %s() { org.junit.Assert.assertEquals(%d, Cap.of(%d)); }\n"
JAVA = {
    "src/main/java/Cap.java": "class Cap {\n  static int of(int percent) { return percent; }\n}\n",
    "src/test/java/CapTest.java": "public class CapTest {\n" + JAVA_TEST % ("low", 10, 10) + "}\n",
}
JAVA_FIX = [
    ("src/main/java/Cap.java", "return percent", "return Math.min(percent, 50)"),
    ("src/test/java/CapTest.java", "CapTest {\n", "CapTest {\n" + JAVA_TEST % ("high", 50, 80)),
]
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.13.2</version><scope>test</scope></dependency></dependencies></project>
"""
BUILD_GRADLE = """plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
"""
# A JVM that lives for seconds spends most of them on optimising.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

SHAPES = {
    "pip": Shape(
        PYTHON | {"pyproject.toml": PYPROJECT + '[project.optional-dependencies]\ntests = ["pytest"]\n'},
        PYTHON_FIX,
        ["python3 -m pytest"],
    ),
    "uv": Shape(
        PYTHON
        | {"pyproject.toml": PYPROJECT + '[dependency-groups]\ndev = ["pytest"]\n'}
        | workflow("run: uv run --locked pytest -q"),
        PYTHON_FIX,
        ["uv run --no-sync pytest -q"],
        "uv lock",
        ("uv",),
    ),
    "poetry": Shape(
        PYTHON | {"pyproject.toml": PYPROJECT} | workflow("run: poetry install", "run: poetry run pytest"),
        PYTHON_FIX,
        ["poetry run pytest"],
        "poetry lock",
        ("poetry",),
    ),
    "pdm": Shape(
        PYTHON | {"pyproject.toml": PYPROJECT}, PYTHON_FIX, ["python3 -m pytest"], "pdm lock", ("pdm",)
    ),
    "npm": Shape(NODE, NODE_FIX, ["npm test"]),
    "yarn": Shape(NODE, NODE_FIX, ["yarn test"], "yarn install", ("yarn",)),
    "pnpm workspace": Shape(
        WORKSPACE,
        [
            ("packages/core/index.js", "=> percent", "=> Math.min(percent, 50)"),
            ("packages/core/cap.test.js", "", NODE_HIGH),
        ],
        ["cd packages/core && pnpm test", "cd packages/web && pnpm test"],
    ),
    "go beside python": Shape(
        GO
        | {f"python/{path}": text for path, text in (PYTHON | {"pyproject.toml": "[project"}).items()}
        # This step picks tests, so it gives its variables and no gate.
        | workflow("run: cd go && go test -run Low", more=f"    env: {json.dumps(QUICK_BUILD)}\n"),
        [
            ("go/cap.go", "return percent", "return min(percent, 50)"),
            ("go/cap_test.go", "", GO_TEST % ("High", 80, 50)),
        ],
        ["cd go && go vet ./...", "cd go && go test ./..."],
    ),
    "cargo workspace": Shape(
        RUST,
        [
            ("shop/src/lib.rs", "    percent\n", "    percent.min(50)\n"),
            ("shop/tests/cap.rs", "", RUST_TEST % ("high", 80, 50)),
        ],
        ["cargo test --workspace"],
    ),
    "maven": Shape(JAVA | {"pom.xml": POM, ".mvn/jvm.config": QUICK_JVM}, JAVA_FIX, ["mvn -B -fae test"]),
    "gradle": Shape(
        JAVA | {"build.gradle": BUILD_GRADLE, "gradle.properties": f"org.gradle.jvmargs={QUICK_JVM}\n"},
        JAVA_FIX,
        ["gradle test --continue"],
    ),
}
