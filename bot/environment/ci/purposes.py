"""What a command in CI is for. A wrong guess costs little, since a gate must be seen to run."""

import posixpath
import re

from bot.environment.ci.jobs import Command, Purpose

SHIPS = re.compile(
    r"(?i)(?<![a-z-])(?:deploy|publish|release|upload|push|login|codecov|coveralls|sonar"
    r"|kubectl|helm|terraform|aws|gcloud|ssh|scp|rsync|twine|goreleaser|docker|podman"
    r"|vercel|netlify|ansible|ship|prod|production|staging)(?![a-z])"
)
NODE = r"(?:npm|pnpm|yarn|bun)"
FORMAT = r"(?:format|fmt|prettier)"
# Each is matched against a command whose launchers, such as `uv run`, have been taken off.
RULES = [
    (
        Purpose.IGNORE,
        r"(?:sudo|apt|apt-get|apk|brew|yum|curl|wget|echo|printf|cat|ls|pwd|set|source|\.|git|gh|which|sleep|test"
        r"|\[|exit|true|rm|mv|popd|corepack|rustup|tox|nox|hatch|pre-commit|prek|nvm)(?: |$)"
        r"|.* --?(?:version|help|write|fix|watch|no-run)\b"
        rf"|(?:{NODE}|node|go|java|cargo|poetry) (?:-v|version|env|config)(?: |$)"
        r"|.*(?<![a-z])(?:e2e|playwright|cypress|bench|fuzz|miri|nextest|:fix|:watch|:browser)"
        r"|gofmt .*-w|cargo (?:\+|install|.*--target)|go install",
    ),
    (
        Purpose.INSTALL,
        rf"{NODE}(?: -\S+)* (?:ci|i|install|add)(?: |$)|yarn(?: -\S+)*$"
        r"|(?:uv )?pip3? install|uv (?:sync|venv|python)"
        r"|(?:poetry|pdm|pipx|pipenv) (?:install|sync)|venv |go (?:mod|get)|cargo fetch"
        r"|make (?:install|deps|setup|bootstrap|init)",
    ),
    (
        Purpose.LINT,
        r"(?:flake8|mypy|pyright|pylint|eslint|oxlint|stylelint|staticcheck)(?: |$)|ruff(?! format)(?: |$)"
        r"|ty check|golangci-lint run|biome (?:ci|check|lint)|go vet|cargo clippy|(?:vue-)?tsc .*--noEmit"
        r"|(?:ruff format|black|isort|prettier|cargo fmt) (?:.* )?(?:--check\S*|-c)(?: |$)"
        rf"|(?:{NODE}|make) (?:.* )?(?:(?:test|check)[:-])?"
        r"(?:lint|vet|type-?check|types|check-types)(?:[:-]\S+)?$"
        rf"|(?:{NODE}|make) (?:.* )?(?:(?:test|check)[:-]{FORMAT}|{FORMAT}[:-](?:test|check))$",
    ),
    (
        Purpose.TEST,
        r"(?:pytest|py\.test|unittest|vitest|jest|mocha|ava|tap|gotestsum|ctest|rspec|phpunit)(?: |$)"
        r"|(?:go|cargo) test|node (?:.* )?--test|\S*manage\.py test|django(?:-admin)? test"
        rf"|{NODE} (?:.* )?(?:t|it|cit|install-test|install-ci-test"
        r"|(?:\w+:)?(?:tests?|unit|coverage|ci|vitest|jest)(?:[:-]\S+)?)(?: |$)"
        r"|(?:mvnw?|gradlew?) (?!.*(?:skipTests|test\.skip|-x test))"
        r"(?:.* )?(?:test|verify|install|package|check|build)(?: |$)"
        r"|(?:make|pdm|just|task) (?:.* )?(?:[\w-]*tests?[\w-]*|check|ci|cover\w*)(?: |$)"
        r"|[\w.-]*(?:test|check)[\w.-]*\.(?:sh|py)(?: |$)|(?:tests?|check)$",
    ),
    (Purpose.BUILD, rf"{NODE} (?:.* )?(?:build|compile)\S*$|tsc(?: |$)"),
    (
        Purpose.PREPARE,
        rf"[\w.-]+\.(?:sh|py|[cm]?js|ts)(?: |$)|(?:make|{NODE}|node|tsx) (?!build|all)|go (?:generate|run)"
        r"|(?:cp|mkdir|touch|chmod|ln|mysql|psql|createdb|redis-cli|alembic|flask|django-admin|pybabel|prisma"
        r"|drizzle-kit|knex|sequelize|maturin|cmake|configure)(?: |$)",
    ),
]
# The options of `uv run` whose value says what to install.
UV_INSTALL_OPTIONS = r"python|with(?:-editable|-requirements)?|group|extra|only-group|resolution"
LAUNCHER = re.compile(
    rf"(?:(?:uv|poetry|pdm|pipenv) run|{NODE} (?:(?:-F|--filter|-C|--dir) \S+ )?exec"
    r"|npx|bunx|bundle exec|xvfb-run|coverage run|bash|sh|python[\d.]*|c8|nyc)"
    rf"(?: (?:--(?:{UV_INSTALL_OPTIONS}|package|project|directory|source)|-[pWX]) \S+| -\S+)* "
)


def purpose_of(words: list[str]) -> Purpose:
    if not words or ships(words):
        return Purpose.IGNORE
    if words[0] in ("uvx", "pipx"):
        return Purpose.IGNORE  # it fetches its program whenever it runs
    command = bare(words)
    # The shell's own `test` is no test script.
    rules = RULES[1:] if re.fullmatch(r"\S+/(?:tests?|check)", words[-1]) and " " not in command else RULES
    return next((purpose for purpose, pattern in rules if re.match(pattern, command)), Purpose.IGNORE)


def runs_tests(command: Command) -> bool:
    """Also through a tool such as tox, whose own command makes no gate."""
    return purpose_of(command.words) is Purpose.TEST or bool({"tox", "nox", "nextest"} & {*command.words})


def ships(words: list[str]) -> bool:
    """Whether a command may deploy or publish. What a test runner is given doesn't count."""
    if re.match(r"(?:go|cargo) test|pytest|vitest|jest", bare(words)):
        return False
    return any(SHIPS.search(word) for word in words if not word.startswith("-D"))


def bare(words: list[str]) -> str:
    """The command without its launchers and without the folder of its program."""
    command = " ".join(words)[:2000]
    while True:
        program, space, rest = command.partition(" ")
        command = posixpath.basename(program) + space + rest
        if not (launcher := LAUNCHER.match(command)):
            return command
        command = command[launcher.end() :]
