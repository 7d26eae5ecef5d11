"""What the bot knows of each tool: its packages, how to try the host's, and the variables that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class KnownTool:
    # The conda packages whose programs go on PATH. The first one has the tool's version.
    packages: str
    # The host's program, and a command that succeeds only if the tool is whole. That prints the version
    # first. It may print `home=` and the folder above the tool's real `bin`.
    program: str
    probe: str
    # The version to install where a request leaves the choice open.
    usual: str = ""
    # A tool that this one runs on, and one that it needs only when the bot installed it.
    runs_on: str = ""
    links_with: str = ""
    # Conda dependencies that those two replace.
    without: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    # The makers' npm packages, each with the versions to take from it.
    npm: Mapping[str, str] = field(default_factory=dict)


PYTHON_PROBE = """python3 -c 'import ensurepip, platform, sqlite3, ssl, sys, venv
print(platform.python_version()); print("home=" + sys.prefix)'"""
JDK_PROBE = r"""said=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -J-XshowSettings:properties -version 2>&1) &&
echo "$said" | sed -n 's/^javac 1\.\(.*\)_/\1./p; s/^javac //p' &&
echo "$said" | sed -n 's,/jre$,,; s/^ *java.home = /home=/p'"""
CC_PROBE = """cc -dumpversion &&
printf '#include <stdio.h>\\nint main(void) { return 0; }' | cc -x c -o "$TMPDIR/probe" -"""
# pnpm would fetch the version that package.json names, which a gate has no network for.
PNPM_ENV = {
    "npm_config_manage_package_manager_versions": "false",
    "pnpm_config_manage_package_manager_versions": "false",
    "pnpm_config_pm_on_fail": "ignore",
}

KNOWN = {
    "node": KnownTool(
        "nodejs",
        "node",
        """node -p 'process.version + "\\nhome=" + path.resolve(process.execPath, "../..")' && npm -v""",
        usual="24",
    ),
    "pnpm": KnownTool(
        "pnpm", "pnpm", "pnpm --version", runs_on="node", without="nodejs", env=PNPM_ENV, npm={"pnpm": "*"}
    ),
    "yarn": KnownTool(
        "yarn",
        "yarn",
        "yarn --version",
        usual="1",
        runs_on="node",
        without="nodejs",
        npm={"yarn": "<2", "@yarnpkg/cli-dist": ">=2"},
    ),
    "python": KnownTool("python pip", "python3", PYTHON_PROBE, usual="3.13"),
    # Or Poetry 1 makes environments from the Python that it runs on.
    "poetry": KnownTool(
        "poetry", "poetry", "poetry --version", env={"POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON": "true"}
    ),
    "jdk": KnownTool("openjdk", "javac", JDK_PROBE, usual="21"),
    "maven": KnownTool("maven", "mvn", "mvn -B --version", usual="3", runs_on="jdk", without="openjdk"),
    "gradle": KnownTool("gradle", "gradle", "gradle --version", runs_on="jdk", without="openjdk"),
    "go": KnownTool(
        "go",
        "go",
        'go version && echo "home=$(go env GOROOT)"',
        links_with="cc",
        without="gcc_* gxx_* gfortran_*",
        env={"GOTOOLCHAIN": "local"},
    ),
    "rust": KnownTool(
        "rust",
        "cargo",
        'rustc --version && cargo --version && echo "home=$(rustc --print sysroot)"',
        links_with="cc",
        without="gcc_* sysroot_*",
    ),
    "cc": KnownTool("gcc gxx binutils", "cc", CC_PROBE, usual="14"),
    # These two measure which lines the tests run.
    "jacoco": KnownTool("jacoco", "jacoco", "jacoco version", without="openjdk"),
    "llvm": KnownTool("llvm-tools", "llvm-cov", "llvm-cov --version"),
    "mysql": KnownTool(
        "mysql-server mysql-client",
        "mysqld",
        "mysqld --version | grep -vi mariadb | grep -o 'Ver .*' && mysql --version",
        usual="8.0",
    ),
    "postgresql": KnownTool(
        "postgresql", "postgres", "postgres --version && initdb --version && psql --version"
    ),
    "redis": KnownTool("redis-server", "redis-server", "redis-server --version && redis-cli --version"),
}


def variables(name: str, version: str) -> dict[str, str]:
    """The environment variables that this version needs, whether it is the host's or not."""
    if name == "node" and version.startswith("22."):
        # It warns at every start that its use of the proxy is experimental, which breaks tests of stderr.
        return {"NODE_OPTIONS": "--disable-warning=UNDICI-EHPA"}
    return dict(known_tool(name).env)


def known_tool(name: str) -> KnownTool:
    """Look a tool up by name. Any other name is that of a conda package and of its program."""
    return KNOWN.get(name) or KnownTool(name, name, f"{name} --version")
