"""The databases that CI and compose files name by image, as commands that start them in the sandbox."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel

from bot.config import Service
from bot.workspace.tools import Tool

IMAGES = {
    "mysql": "mysql",
    "mysql-server": "mysql",
    "percona-server": "mysql",
    "mariadb": "mariadb",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "redis": "redis",
    "valkey": "redis",
}
# Red Hat's images carry the version in their name, as in postgresql-15-c9s.
IMAGE = re.compile(r"(?:.*/)?(?P<name>[a-z-]+?)(?:-\d+(?:-\w+)?)?(?::(?P<tag>[^@/]*))?(?:@.*)?")

MYSQL_QUICK = """--no-defaults --user="$(id -un)" --datadir="$dir/data" --skip-log-bin --innodb-doublewrite=0
--innodb-flush-log-at-trx-commit=0 --loose-innodb-flush-method=nosync --innodb-use-native-aio=0
--loose-innodb-redo-log-capacity=16M --loose-mysqlx=0 --secure-file-priv=NULL"""
# An install of the bot's comes with an empty data folder, which saves seconds.
MYSQL_COPY = '{ [ -n "$OCTO_CODE_MYSQL_DATA" ] && cp -R "$OCTO_CODE_MYSQL_DATA" "$dir/data"; }'
# Only those that change what tests see. Others name files and users of the container.
MYSQL_OPTIONS = """character-set-server collation-server sql-mode default-time-zone max-connections
max-allowed-packet lower-case-table-names transaction-isolation default-authentication-plugin
mysql-native-password explicit-defaults-for-timestamp log-bin-trust-function-creators local-infile"""
POSTGRES_OPTIONS = "max_connections max_prepared_transactions max_locks_per_transaction wal_level timezone"
REDIS_OPTIONS = "requirepass databases maxmemory maxmemory-policy notify-keyspace-events"


class KnownService(BaseModel, frozen=True):
    name: str
    tool: Tool
    port: int
    service: Service


def service_for(
    image: str, env: Mapping[str, str], port: int | None, command: str = ""
) -> KnownService | None:
    """How to run this image's server on `port` or its usual one, with fresh data. None for other images."""
    parts = IMAGE.fullmatch(image.strip().lower())
    if not parts or parts["name"] not in IMAGES:
        return None
    name = IMAGES[parts["name"]]
    usual_port, commands = SERVERS[name]
    port = port or usual_port
    run, ready = commands(env, port, _words(command))
    # Valkey's and MariaDB's numbers are not those of the servers that stand in for them.
    version = None if parts["name"] in ("valkey", "mariadb") else re.match(r"\d+(\.\d+)*", parts["tag"] or "")
    folder = f'dir="${{TMPDIR:-/tmp}}/{name}-{port}"'
    return KnownService(
        name=name,
        tool=Tool(name=name, prefer=version[0] if version else ""),
        port=port,
        service=Service(
            run=" && ".join([folder, 'mkdir "$dir"', *run]), ready=f"{folder} && {ready}", parallel=True
        ),
    )


def _mysql(env: Mapping[str, str], port: int, words: Sequence[str]) -> tuple[list[str], str]:
    def given(name: str) -> str:
        return _first(env, f"MARIADB_{name}", f"MYSQL_{name}")

    def text(value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'"

    root, user, database = text(given("ROOT_PASSWORD")), given("USER"), given("DATABASE")
    schema = "`" + database.replace("`", "``") + "`"
    sql = [
        "SET SESSION sql_mode = ''",
        f"ALTER USER root@localhost IDENTIFIED BY {root}",
        f"CREATE USER root@'%' IDENTIFIED BY {root}",
        "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION",
        *([f"CREATE DATABASE IF NOT EXISTS {schema}"] if database else []),
    ]
    if user and user != "root":
        sql.append(f"CREATE USER {text(user)}@'%' IDENTIFIED BY {text(given('PASSWORD'))}")
        sql += [f"GRANT ALL ON {schema}.* TO {text(user)}@'%'"] if database else []
    options = {name.replace("_", "-"): value for name, value in _options(words).items()}
    kept = [
        f"--loose-{name}" + ("" if value is None else f"={value}")
        for name, value in options.items()
        if name in MYSQL_OPTIONS.split()
    ]
    server = f"mysqld {' '.join(MYSQL_QUICK.split())} {shlex.join(kept)}"
    initialize = f"{server} --initialize-insecure"
    return [
        f"printf '%s;\\n' {shlex.join(sql)} >\"$dir/init.sql\"",
        # This option can be set only when the data is made.
        initialize if "lower-case-table-names" in options else f"{{ {MYSQL_COPY} || {initialize}; }}",
        f'exec {server} --init-file="$dir/init.sql" --socket="$dir/socket" '
        f"--bind-address=127.0.0.1 --port={port}",
    ], (
        f"MYSQL_PWD={shlex.quote(given('ROOT_PASSWORD'))} "
        "mysql --no-defaults -h localhost -S \"$dir/socket\" -u root -e 'SELECT 1'"
    )


def _postgresql(env: Mapping[str, str], port: int, words: Sequence[str]) -> tuple[list[str], str]:
    user = _first(env, "POSTGRES_USER", "POSTGRESQL_USERNAME", "POSTGRESQL_USER") or "postgres"
    password = _first(env, "POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD")
    database = _first(env, "POSTGRES_DB", "POSTGRESQL_DATABASE") or user
    method = "md5" if password and env.get("POSTGRES_HOST_AUTH_METHOD") != "trust" else "trust"
    create = 'CREATE DATABASE "' + database.replace('"', '""') + '"'
    settings = [word for word in words if word.partition("=")[0].lower() in POSTGRES_OPTIONS.split()]
    options = ["fsync=off", "synchronous_commit=off", "full_page_writes=off", *settings]
    return [
        f"printf '%s\\n' {shlex.quote(password or 'unused')} >\"$dir/password\"",
        f'initdb -D "$dir/data" --no-sync -E UTF8 --username={shlex.quote(user)} --pwfile="$dir/password" '
        f"--auth-local=trust --auth-host={method}",
        *(
            [f"printf '%s\\n' {shlex.quote(create)} | postgres --single -F -D \"$dir/data\" postgres"]
            if database != "postgres"
            else []
        ),
        f'exec postgres -D "$dir/data" -k "$dir" -h localhost -p {port} '
        + " ".join(f"-c {shlex.quote(option)}" for option in options),
    ], f'psql -X -h "$dir" -p {port} --username={shlex.quote(user)} -d postgres -c "SELECT 1"'


def _redis(env: Mapping[str, str], port: int, words: Sequence[str]) -> tuple[list[str], str]:
    options = {"requirepass": _first(env, "REDIS_PASSWORD", "VALKEY_PASSWORD")} | _options(words)
    # Compose files write `--requirepass $REDIS_PASSWORD` for the container's shell.
    if named := re.fullmatch(r"\$\$?\{?(\w+)\}?", options["requirepass"] or ""):
        options["requirepass"] = env.get(named[1], named[0])
    kept = [
        word
        for name in REDIS_OPTIONS.split()
        if (value := options.get(name))
        for word in (f"--{name}", value)
    ]
    return [
        f'exec redis-server --port {port} --bind 127.0.0.1 --dir "$dir" --unixsocket "$dir/socket" '
        f"--save '' {shlex.join(kept)}"
    ], 'redis-cli -s "$dir/socket" ping 2>&1 | grep -E "PONG|NOAUTH"'


Commands = Callable[[Mapping[str, str], int, Sequence[str]], tuple[list[str], str]]
SERVERS: dict[str, tuple[int, Commands]] = {
    "mysql": (3306, _mysql),
    "mariadb": (3306, _mysql),
    "postgresql": (5432, _postgresql),
    "redis": (6379, _redis),
}


def _first(env: Mapping[str, str], *names: str) -> str:
    return next((env[name] for name in names if env.get(name)), "")


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        return command.split()
    in_shell = len(words) == 3 and words[0].endswith("sh") and words[1] == "-c"
    return _words(words[2]) if in_shell else words


def _options(words: Sequence[str]) -> dict[str, str | None]:
    """`--name=value`, `--name value` and `--name`."""
    options: dict[str, str | None] = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options[name] = value if equals else None if following.startswith("--") else following
    return options
