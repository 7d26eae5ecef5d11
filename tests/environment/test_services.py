import shlex

import pytest

from bot.config import Service
from bot.environment.services import service_for
from bot.workspace.tools import Tool
from tests.tooling import run_with

AWKWARD = 'it\'s "$HOME" `id` \\ ;'


@pytest.mark.parametrize(
    ("image", "name", "prefer", "port"),
    [
        ("mysql:8.0", "mysql", "8.0", 3306),
        ("mysql/mysql-server:latest", "mysql", "", 3306),
        ("mariadb:11", "mariadb", "", 3306),
        ("postgres:16-alpine", "postgresql", "16", 5432),
        ("registry.example:5000/library/postgres:15.4@sha256:0a1b", "postgresql", "15.4", 5432),
        ("docker.io/bitnami/postgresql:14.2.0-debian-11", "postgresql", "14.2.0", 5432),
        ("redis", "redis", "", 6379),
        ("valkey/valkey:8", "redis", "", 6379),
    ],
)
def test_an_image_names_its_server(image, name, prefer, port):
    known = service_for(image, {}, None)
    assert (known.tool, known.port) == (Tool(name=name, prefer=prefer), port)


@pytest.mark.parametrize("image", ["mongo:7", "redis/redis-stack", "postgis/postgis", "mysql/app", ""])
def test_other_images_are_unknown(image):
    assert service_for(image, {}, None) is None


async def test_the_servers_take_the_logins_of_their_images_and_start_empty(tmp_path, sandboxed):
    mysql = {"MYSQL_ROOT_PASSWORD": AWKWARD, "MYSQL_DATABASE": "my-db", "MYSQL_USER": "ann"}
    postgres = {"POSTGRES_USER": "Ann", "POSTGRES_PASSWORD": AWKWARD, "POSTGRES_DB": "my-db"}
    known = [
        service_for("mysql:8.0", mysql | {"MYSQL_PASSWORD": "pw"}, None, "--sql-mode=ANSI_QUOTES --user=x"),
        service_for("mariadb", {"MYSQL_ALLOW_EMPTY_PASSWORD": "yes"}, 3307),
        service_for("postgres:16-alpine", postgres, 5433),
        service_for("redis:7", {}, None, f"redis-server --requirepass {shlex.quote(AWKWARD)}"),
    ]
    command = """set -e
    MYSQL_PWD=$SECRET mysql -h 127.0.0.1 -u root -Ne 'SELECT @@sql_mode'
    MYSQL_PWD=pw mysql -h db -u ann my-db -Ne 'CREATE TABLE t (a int); SELECT DATABASE()'
    mysql -h localhost --protocol=tcp -P 3307 -u root -Ne 'SELECT @@port'
    PGPASSWORD=$SECRET psql -h localhost -p 5433 -U Ann my-db -qAt -c 'CREATE TABLE t ()' -c 'SELECT user'
    REDISCLI_AUTH=$SECRET redis-cli -h db incr runs
    mysql -h 127.0.0.1 -u root -e 'SELECT 1' 2>/dev/null || echo refused
    PGPASSWORD=no psql -h 127.0.0.1 -p 5433 -U Ann my-db -c 'SELECT 1' 2>/dev/null || echo refused
    redis-cli ping | grep -o NOAUTH"""
    for _ in range(2):
        ran = await run_with(
            [each.tool for each in known],
            command,
            tmp_path,
            services=[each.service for each in known],
            env={"SECRET": AWKWARD},
            host_names=["db"],
        )
        expected = ["ANSI_QUOTES", "my-db", "3307", "Ann", "1", "refused", "refused", "NOAUTH"]
        assert ran.output.split() == expected, ran.output


async def test_parallel_services_start_together_and_others_in_order(tmp_path, sandboxed):
    services = [
        Service(run="touch a", ready="test -e b", parallel=True),
        Service(run="sleep 0.2; touch b", ready="test -e a", parallel=True),
        Service(run="cp b c", ready="test -e c"),
    ]
    assert (await run_with([], "ls", tmp_path, services=services)).output.split() == ["a", "b", "c"]


async def test_a_service_that_dies_shows_its_last_words(tmp_path, sandboxed):
    service = Service(run="seq 5000; echo no $((6 * 7)); exit 1", ready="false")
    ran = await run_with([], "echo reached", tmp_path, services=[service])
    assert "no 42" in ran.output and "reached" not in ran.output
