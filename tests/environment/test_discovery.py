"""What is read from a repo's files, with nothing run."""

import shlex

import pytest

from bot.environment.discovery import discover
from bot.environment.files import RepoFiles
from prompts.output import cause_of
from tests.environment.shapes import (
    BUILD_GRADLE,
    GO,
    NODE,
    POM,
    PYPROJECT,
    PYTHON,
    WORKSPACE,
    package,
    workflow,
)

PIP = PYTHON | {"pyproject.toml": PYPROJECT}
WRAPPER = "gradle/wrapper/gradle-wrapper.properties"


def found(files):
    return discover(RepoFiles({path: str(hash(text)) for path, text in files.items()}, files))


def first_gates(files):
    return [project.candidates[0] for project in found(files).projects if project.candidates]


def commands(files):
    projects = found(files).projects
    return " ".join(str(each) for p in projects for each in (*p.setup, *p.candidates, *p.optional))


def tool(files, name):
    wanted = next(each for project in found(files).projects for each in project.tools if each.name == name)
    return wanted.version, wanted.prefer


@pytest.mark.parametrize(
    ("steps", "gates"),
    [
        (["run: pytest -x tests | tee log"], ["pytest -x tests"]),
        (["run: node -v", "run: pytest -v"], ["pytest -v"]),
        (["run: python gen.py", "run: coverage run -m pytest"], ["python gen.py && coverage run -m pytest"]),
        (["{run: pytest, working-directory: tests}"], ["cd tests && pytest"]),
        (["run: sudo apt-get install x && cd src && make check"], ["cd src && make check"]),
        (["run: uv run --python 3.12 --extra db pytest"], ["uv run --no-sync pytest"]),
        (["run: for n in 1 2; do pytest; done"], ["bash -ec 'for n in 1 2; do pytest; done'"]),
        (["{run: pytest -q, if: \"runner.os == 'Windows'\"}"], ["python3 -m pytest"]),
        (["{run: pytest -q, continue-on-error: true}"], ["python3 -m pytest"]),
        (["run: pytest tests/test_cap.py"], ["python3 -m pytest"]),
        (["run: tox -e py"], ["python3 -m pytest"]),
    ],
)
def test_the_gates_are_those_of_ci_where_they_run_the_whole_suite(steps, gates):
    assert first_gates(PIP | workflow(*steps)) == [gates]


@pytest.mark.parametrize(
    "ci",
    [
        workflow("run: ./scripts/deploy.sh evil", "run: pytest"),
        workflow("run: pytest", "run: ./scripts/run.sh evil"),
        workflow("run: ./run.sh evil ${{ secrets.KEY }}", "run: pytest"),
        workflow("{run: ./run.sh evil, if: \"github.ref == 'refs/heads/main'\"}", "run: pytest"),
        workflow("run: ./run.sh evil", "run: pytest", more="    environment: production\n"),
        workflow("run: ./run.sh evil", "run: pytest", name="release"),
        workflow("run: for n in 1; do pytest; npm publish evil; done"),
        workflow("run: npx some-cloud evil", "run: pytest"),
        workflow("{run: ./ci/go.sh evil, env: {KEY: '${{ secrets.KEY }}'}}", "run: pytest"),
        workflow("{name: Deploy, run: ./ci/go.sh evil}", "run: pytest"),
        {".gitlab-ci.yml": "ship: {stage: deploy, script: [./run.sh evil, pytest]}"},
        {".gitlab-ci.yml": "ship: {only: [tags], script: [./run.sh evil, pytest]}"},
    ],
)
def test_steps_that_ship_something_are_never_taken(ci):
    assert "evil" not in commands(PIP | ci) and "pytest" in commands(PIP | ci)


CLONE = "run: git clone --depth 1 https://git.example/acme/till.git"
CHECKOUT = "{uses: actions/checkout@v5, with: {repository: acme/till, path: %s}}"
OTHERS_TESTS = "uv run --with other pytest -x"


@pytest.mark.parametrize(
    "ci",
    [
        workflow(CLONE, f"{{run: {OTHERS_TESTS}, working-directory: ./till}}"),
        workflow(f"{CLONE} user", "run: pip install other", "run: cd user/src && tox"),
        workflow("run: gh repo clone acme/till", f"run: {OTHERS_TESTS} till/tests"),
        workflow(CHECKOUT % "user", "run: pip install other", "run: make -C user test"),
        {".gitlab-ci.yml": f"t: {{script: ['git clone git@git.example:till', cd till, {OTHERS_TESTS}]}}"},
    ],
)
def test_a_job_that_tests_another_repo_gives_nothing(ci):
    assert found(PIP | ci).projects == found(PIP).projects


@pytest.mark.parametrize(
    ("before", "gate"),
    [
        (CHECKOUT % ".", "pytest -q"),
        (CHECKOUT % "'${{ steps.find.outputs.folder }}'", "pytest -q"),
        (CLONE, "pytest --data-dir till"),
    ],
)
def test_a_job_keeps_its_own_tests_beside_a_checkout_or_a_clone(before, gate):
    assert first_gates(PIP | workflow(before, f"run: {gate}")) == [[gate]]


def test_a_committed_wheel_is_installed():
    wheel = "vendor/rates-1.0-py3-none-any.whl"
    assert wheel in commands(PIP | {wheel: ""} | workflow(f"run: uv run --with {wheel} pytest"))


def test_a_job_that_also_tests_its_own_repo_gives_that_part():
    files = PIP | workflow(CLONE, f"run: cd till && {OTHERS_TESTS}", "run: pytest -q")
    assert first_gates(files) == [["pytest -q"]] and "other" not in commands(files)


@pytest.mark.parametrize(
    "copy",
    [
        "git+https://git.example/acme/shop.git@main",
        "git+https://git.example/acme/python-shop#egg=shop",
        "https://git.example/acme/shop/archive/main.zip",
        "'Shop[all] @ git+https://git.example/acme/store'",
        "shop==1.0",
        "dist/shop-1.0-py3-none-any.whl",
        ".",
    ],
)
def test_set_up_never_replaces_the_worktrees_code_with_a_copy(copy):
    def setup(*more):
        steps = [f"run: pip install shop-tools {' '.join(more)}"]
        steps += [f"run: uv run {' '.join(f'--with {each}' for each in ('shopper', *more))} pytest"]
        return found(PIP | workflow(*steps)).projects[0].setup

    assert setup(copy) == setup() and {"shopper", "shop-tools"} < {*" ".join(setup()).split()}


def test_the_job_with_the_plainest_name_comes_first():
    variants = workflow("run: make dist", "run: pytest dist", name="all-builds")
    assert first_gates(PIP | variants | workflow("run: pytest -q", name="test")) == [["pytest -q"]]


@pytest.mark.parametrize("script", ["test:format", "check-fmt", "prettier:check"])
def test_a_script_that_checks_the_format_is_a_linter_whatever_its_name(script):
    files = NODE | workflow(f"run: npm run {script}", "run: npm run test:spec")
    assert first_gates(files) == [["npm run test:spec"]]
    assert found(files).projects[0].optional == [f"npm run {script}"]


def test_mavens_integration_tests_are_a_gate_that_does_not_repeat_the_unit_tests():
    files = {"pom.xml": POM} | workflow("run: mvn verify")
    (gate,) = found(files | {"src/test/java/CapIT.java": ""}).projects[0].optional
    assert {"verify", "-Dtest=None", "-Dmaven.javadoc.skip"} < {*gate.split()}
    assert (first_gates(files), found(files).projects[0].optional) == ([["mvn -B -fae test"]], [])


def test_a_matrix_gives_versions_and_its_first_ordinary_combination_gives_the_rest():
    matrix = (
        "    strategy: {matrix: {os: [windows-latest, ubuntu-latest], py: ['3.14t', '3.10', '3.11']}}\n"
        "    env: {SYSTEM: '${{ matrix.os }}', KEY: '${{ secrets.KEY }}', PATH: /evil,"
        " RUSTFLAGS: -Dwarnings}\n"
    )
    files = PIP | workflow(
        "{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.py }}'}}",
        """{run: echo "PYTHON_GIL=0" >> $GITHUB_ENV, if: "endsWith(matrix.py, 't')"}""",
        """run: echo "MODE=ci" >> $GITHUB_ENV""",
        "run: pytest",
        more=matrix,
    )
    assert tool(files, "python") == ("(3.10.*|3.11.*),>=3.11", "")
    assert found(files).env == {"SYSTEM": "ubuntu-latest", "MODE": "ci"}


def test_gitlab_gives_its_image_services_variables_and_inherited_steps():
    ci = """
variables: {POSTGRES_PASSWORD: pw, DATABASE_URL: "postgresql://postgres:$POSTGRES_PASSWORD@db/app"}
.base: &base
  image: python:3.12-slim
  services: [{name: "postgres:16-alpine", alias: db}, "mongo:7"]
.migrate: {script: [python migrate.py]}
.job: {<<: *base}
unit:
  extends: .job
  script:
    - !reference [.migrate, script]
    - pip install -e ".[db]" freezegun
    - pytest -q
"""
    files = PIP | {".gitlab-ci.yml": ci}
    environment = found(files)
    assert first_gates(files) == [["python migrate.py && pytest -q"]] and tool(files, "python")[1] == "3.12"
    assert "'.[db]' freezegun" in environment.projects[0].setup[1]
    assert environment.service_names == ["postgres:16-alpine on port 5432"]
    assert (environment.host_names, environment.unknown_services) == (["postgres", "db"], ["mongo:7"])
    assert environment.env["DATABASE_URL"] == "postgresql://postgres:pw@db/app"


@pytest.mark.parametrize(
    "step", ["docker compose up -d db", "docker run -d -e POSTGRES_PASSWORD=pw -p 5433:5432 postgres:16"]
)
def test_services_that_a_step_starts_with_docker_are_found(step):
    compose = {
        "compose.yml": "services: {db: {image: 'postgres:16', environment: ['POSTGRES_PASSWORD=${PW:?}']},"
        " cache: {image: redis}}",
        "compose.override.yml": "services: {db: {ports: ['5433:5432']}}",
        ".env": "PW=pw\n",
    }
    environment = found(PIP | compose | workflow(f"run: {step}", "run: pytest"))
    assert environment.service_names == ["postgres:16 on port 5433"] and "pw" in environment.services[0].run


@pytest.mark.parametrize(
    ("files", "name", "wanted"),
    [
        (NODE | {".nvmrc": "v22.1.0 \n"}, "node", ("", "22.1.0")),
        (NODE | {".nvmrc": "lts/iron"}, "node", ("", "20")),
        (NODE | {".tool-versions": "ruby 3\nnodejs 18.2.0 # old\n"}, "node", ("", "18.2.0")),
        (
            NODE | {"package.json": package(engines={"node": "^18.1 || >=20"})},
            "node",
            ("(>=18.1,<19|>=20)", ""),
        ),
        (NODE | {"package.json": package(packageManager="yarn@4.5.0+sha1.ab")}, "yarn", ("", "4.5.0")),
        (PIP | {".python-version": "3.13\n3.12\n"}, "python", (">=3.11", "3.13")),
        (GO, "go", (">=1.21", "")),
        ({"Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel = "1.85"'}, "rust", ("", "1.85")),
        ({"pom.xml": POM, ".tool-versions": "java temurin-21.0.2+13\n"}, "jdk", (">=11", "21")),
        ({"build.gradle": BUILD_GRADLE, WRAPPER: "gradle-7.6-bin.zip"}, "jdk", (">=8,<18", "")),
        ({"build.gradle": "", WRAPPER: "gradle-4.10.2-bin.zip"}, "gradle", ("<6", "4.10.2")),
        ({"build.gradle": "", WRAPPER: "gradle-8.5-bin.zip"}, "gradle", ("<9", "8.5")),
        ({"pom.xml": POM.replace(">11<", ">1.7<")}, "jdk", (">=8", "8")),
        ({"pom.xml": POM.replace(">11<", ">1.7<"), ".java-version": "11"}, "jdk", (">=8", "11")),
    ],
)
def test_pins_name_the_toolchain(files, name, wanted):
    assert tool(files, name) == wanted


@pytest.mark.parametrize(
    ("path", "folders"),
    [
        ("go/cap.go", ["go"]),
        ("go/README.md", ["go"]),
        ("web/packages/core/index.js", ["web/packages/core", "web/packages/web"]),
        ("web/packages/web/cap.test.js", ["web/packages/web"]),
        ("web/pnpm-workspace.yaml", ["web/packages/core", "web/packages/mail", "web/packages/web"]),
        ("testdata/cases.yml", ["go", "web/packages/core", "web/packages/mail", "web/packages/web"]),
        ("perl/Cap.pm", ["web/packages/core", "web/packages/mail", "web/packages/web"]),
    ],
)
def test_a_change_is_judged_by_the_projects_that_it_can_affect(path, folders):
    ci = "on: {pull_request: {paths: [go/**, testdata/**]}}\njobs: {go: {steps: [run: go test -C go ./...]}}"
    files = GO | {f"web/{name}": text for name, text in WORKSPACE.items()} | {".github/workflows/go.yml": ci}
    assert [project.folder for project in found(files).affected_by([path])] == folders


def test_a_file_belongs_to_the_project_of_its_language_even_inside_another():
    files = {"go.mod": "module shop\n"} | {f"web/{name}": text for name, text in NODE.items()}
    assert [each.name for each in found(files).affected_by(["web/embed.go"])] == ["root (go)", "web (node)"]


def test_a_package_from_a_path_is_installed_so_that_its_changes_are_tested():
    files = {f"core/{name}": text for name, text in PIP.items()}
    environment = found(files | {"api/requirements.txt": "../core\n", "api/test_api.py": ""})
    assert environment.projects[0].setup[-1] == "cd api && uv pip install --no-deps -e ../core"
    assert [each.folder for each in environment.affected_by(["core/src/shop/__init__.py"])] == ["api", "core"]


RATES = {"libs/rates/pyproject.toml": PYPROJECT.replace("shop", "rates"), "libs/rates/rates.py": ""}


@pytest.mark.parametrize(
    ("steps", "installed"),
    [
        (["run: uv run --with ./libs/rates pytest"], "--editable=libs/rates"),
        (["run: uv run --with-editable libs/rates pytest"], "--editable=libs/rates"),
        (["run: uv run --with './libs/rates[fast]' pytest"], "--editable=libs/rates[fast]"),
        (["run: pip install . libs/rates/", "run: pytest"], "--editable=libs/rates"),
        (["run: cd libs && pip install -e rates", "run: pytest"], "--editable=libs/rates"),
    ],
)
def test_a_folder_that_ci_installs_is_installed_in_place(steps, installed):
    (project,) = found(PIP | RATES | workflow(*steps)).projects
    words = [word for command in project.setup for word in shlex.split(command)]
    assert [word for word in words if "rates" in word] == [installed]
    assert project.candidates[0] in (["uv run --no-sync pytest"], ["pytest"])


def test_a_change_to_a_project_that_ci_installs_runs_the_gates_of_the_one_that_uses_it():
    files = (
        PIP | RATES | {"libs/rates/test_rates.py": ""} | workflow("run: uv run --with ./libs/rates pytest")
    )
    affected = found(files).affected_by(["libs/rates/rates.py"])
    assert [each.folder for each in affected] == ["", "libs/rates"]
    assert affected[0].candidates[0][0].endswith("uv run --no-sync pytest")


def test_requirements_that_uv_adds_to_a_run_are_installed():
    files = PIP | {"ci/pins.txt": "six\n"} | workflow("run: uv run --with-requirements ci/pins.txt pytest")
    assert first_gates(files) == [["uv run --no-sync pytest"]]
    assert "--requirement=ci/pins.txt" in commands(files)


def test_a_package_with_tests_and_a_runner_needs_no_script():
    files = NODE | {"package.json": package(devDependencies={"vitest": "4"})}
    assert first_gates(files) == [["npx vitest run"]]


def test_samples_and_fixtures_are_no_projects():
    files = NODE | {f"{folder}/package.json": NODE["package.json"] for folder in ("examples/a", "test/b")}
    assert [project.folder for project in found(files).projects] == [""]


def test_linters_that_only_check_are_optional_gates():
    scripts = {"test": "node --test", "lint": "eslint --fix .", "typecheck": "tsc"}
    steps = ["run: npm run lint", "run: npm run typecheck", "run: npx prettier --check .", "run: npm test"]
    (project,) = found(NODE | {"package.json": package(scripts=scripts)} | workflow(*steps)).projects
    assert project.optional == ["npm run typecheck", "npx prettier --check ."]


def test_a_repo_in_another_language_goes_by_its_makefile():
    assert first_gates({"Makefile": "check: all\n\t./t\n", "main.c": ""}) == [["make check"]]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[",
        "- a",
        "null",
        "on: push\njobs: [1]",
        "on: push\njobs: {a: {steps: 3, services: x}}",
        "&a [*a]",
    ],
)
def test_malformed_files_are_passed_over(text):
    names = [".github/workflows/ci.yml", ".gitlab-ci.yml", "package.json", "pnpm-workspace.yaml", "tox.ini"]
    assert first_gates(PIP | dict.fromkeys(names, text)) == [["python3 -m pytest"]]


def test_the_cause_of_a_failure_is_found_far_from_its_end():
    advice = [f"[INFO] line {number}" for number in range(200)]
    output = "\n".join(["fetching", "\x1b[31mERR_PNPM_FETCH_404 left-pad\x1b[0m", *advice, "Done"])
    assert cause_of(output, 3) == "ERR_PNPM_FETCH_404 left-pad\n[INFO] line 199\nDone"


def test_gradles_advice_does_not_push_out_the_cause():
    said = "> There is no feature named A\n\n* Try:\n> Run with --info\n> Get more help at x\n\nBUILD FAILED"
    assert cause_of(said, 2) == "> There is no feature named A\nBUILD FAILED"
