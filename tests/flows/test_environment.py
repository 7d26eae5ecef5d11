"""A repo that is known only by its URL: preparing it, the `setup` role, and its failures."""

import re

import pytest

from bot.domain.problems import Stop
from bot.runtime.active import SUITE_RUNS, ActiveRun
from bot.runtime.durable import _stop_if_due
from bot.store.tables import Run
from handlers.demo.model import answer, bash
from handlers.demo.sample import GATE, SAMPLE
from tests.desk import open_desk
from tests.environment.shapes import workflow
from tests.repos import commit, git, make_repo, push_to
from tests.scripts import DONE, HONEST, REQUEST, feature

SERVICES = """    env: {DB_PASSWORD: demo}
    services:
      mysql: {image: "mysql:8.0", env: {MYSQL_ROOT_PASSWORD: demo, MYSQL_DATABASE: shop}, ports: [3306]}
      redis: {image: "redis:7-alpine", ports: ["6380:6379"]}
"""
USES_SERVICES = """import os, subprocess, unittest


class Services(unittest.TestCase):
    def test_both_are_fresh(self):
        login = ["mysql", "-h127.0.0.1", "-uroot", "-p" + os.environ["DB_PASSWORD"], "shop"]
        subprocess.run([*login, "-e", "create table once (n int)"], check=True)
        self.assertEqual(subprocess.check_output(["redis-cli", "-p", "6380", "incr", "n"]), b"1\\n")
"""
# Nothing in its files says that `generate` must run first.
OBSCURE = SAMPLE | {
    "generate": "echo 'RATE = 1' > rates.py\n",
    "shop/__init__.py": "import rates\n",
    "tests/test_more.py": SAMPLE["tests/test_cart.py"],
}
RECIPE = {"setup": ["sh generate"], "gates": [GATE]}


def by_name(report):
    return {check["name"]: check for check in report.json["checks"]}


async def test_a_repo_whose_ci_declares_mysql_and_redis_is_proven_from_its_url_alone(team):
    files = SAMPLE | {"tests/test_services.py": USES_SERVICES} | workflow(f"run: {GATE} -v", more=SERVICES)
    repo = team.add_repo(files=files, gates=[])
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)

    result = await team.result()
    assert result.text.startswith("✅") and len(repo.pulls) == 1, result.text
    assert re.search(rf"`{GATE} -v` on \w+: 4 passed\. 1 test fails without", result.text)


@pytest.mark.parametrize("gate", ["seq 5000; no-such-tool; seq 5; exit 127", "python3 -m no_such_runner"])
async def test_a_gate_that_cannot_start_costs_nothing_and_its_whole_log_is_a_command_away(team, gate):
    team.add_repo(gates=[gate])
    team.write_config()
    ran = await team.cli("ask", REQUEST)

    assert ran.status == 1 and "can't run on the base" in ran.out and not team.engine_calls
    assert re.search("no-such-tool: not found|No module named no_such_runner", ran.out)
    log = await team.cli("log", re.search(r"octo-code log (\w+)", ran.out)[1])
    assert log.out.startswith(f"$ {gate}\n") and ("seq" not in gate or "\n1\n2\n" in log.out)
    gates = by_name(await team.cli("doctor", "--json"))["shop: gates"]
    assert gates["status"] == "fail" and "can't run on the base" in gates["detail"]


async def test_prepare_shows_what_it_found_and_later_requests_repeat_none_of_it(team):
    steps = ["run: pylint shop", "run: sh check_licence.sh", "run: make test"]
    files = SAMPLE | {"Makefile": "test:\n\tno-such-runner\n", "check_licence.sh": ""} | workflow(*steps)
    repo = team.add_repo(files=files, gates=[])
    team.write_config()
    assert by_name(await team.cli("doctor", "--json"))["shop: gates"]["status"] == "warn"

    ran = await team.cli("prepare", "--repo", "shop")
    assert ran.status == 0 and f"gate      {GATE}\n" in ran.out and "✓ ran 2 tests" in ran.out
    assert "left out  pylint shop" in ran.out and "Preparing" in ran.err
    assert by_name(await team.cli("doctor", "--json"))["shop: gates"]["status"] == "ok"

    push_to(repo.path, "main", {"README.md": "A newer base.\n"})
    team.model.script(*HONEST)
    ran = await team.cli("ask", REQUEST)
    assert ran.status == 0 and "Preparing" not in ran.err


async def test_a_newer_base_that_breaks_the_gate_gets_no_repairs(team):
    repo = team.add_repo()
    team.write_config()
    await team.cli("prepare", "--repo", "shop")
    push_to(repo.path, "main", {"shop/__init__.py": "import no_such_library\n"})
    team.model.script(*HONEST)
    ran = await team.cli("ask", REQUEST)

    assert ran.status == 1 and "can't run on the base" in ran.out and "Repair" not in ran.err


async def test_a_base_that_is_simply_red_can_be_mended(team):
    team.add_repo(files=SAMPLE | {"check.sh": "grep -q min shop/cart.py\n"}, gates=["sh check.sh", GATE])
    team.write_config()
    team.model.script(*HONEST)
    assert (await team.cli("ask", REQUEST)).status == 0


async def test_a_recipe_counts_once_it_is_replayed_and_is_worked_out_again_when_it_breaks(team):
    repo = team.add_repo(files=OBSCURE, gates=[])
    team.write_config()
    partial = RECIPE | {"gates": [f"{GATE} tests.test_cart"]}
    answers = [answer("Try this.", recipe=each) for each in ({"gates": ["true"]}, partial, RECIPE)]
    team.model.script(bash("touch made-by-the-role"), *answers, role="setup")
    team.model.script(*HONEST)
    ran = await team.cli("ask", REQUEST, "--json")

    assert ran.json["verdict"] == "proven" and ran.json["cost_by_role"]["setup"] > 0, ran.out
    assert "No module named 'rates'" in team.prompts("setup")[0]
    assert "don't run `tests/test_more.py`" in team.prompts("setup")[-1]
    assert "made-by-the-role" not in git(repo.path, "ls-tree", "-r", "--name-only", repo.pulls[0].head)
    shown = by_name(await team.cli("doctor", "--json"))["shop: environment"]["detail"]
    assert "`sh generate`" in shown and "--accept" in shown
    accepted = await team.cli("prepare", "--repo", "shop", "--accept", "--json")
    assert (
        accepted.json["ready"] and accepted.json["environment"]["trusted"] and not accepted.json["cost_usd"]
    )

    push_to(repo.path, "main", {"generate": None, "make-rates": OBSCURE["generate"]})
    team.model.script(answer("It moved.", recipe=RECIPE | {"setup": ["sh make-rates"]}), role="setup")
    renewed = await team.cli("prepare", "--repo", "shop", "--json")
    assert renewed.json["environment"]["projects"][0]["setup"] == ["sh make-rates"]
    assert renewed.json["ready"] and not renewed.json["environment"]["trusted"]


async def test_with_no_recipe_nothing_is_planned(team):
    team.add_repo(files=OBSCURE, gates=[])
    team.write_config()
    team.model.script(answer("I found no way."), role="setup")
    ran = await team.cli("ask", REQUEST)

    assert ran.status == 1 and "No module named 'rates'" in ran.out and "found no recipe" in ran.out
    assert {heard.role for heard in team.engine_calls} == {"setup"}


async def test_an_unaccepted_recipe_reaches_no_private_address(team):
    team.add_repo(files=OBSCURE, gates=[])
    team.write_config()
    fetch = f"no_proxy= NO_PROXY= git ls-remote {team.model.url}/x 2>&1 | grep -q 403 && sh generate"
    team.model.script(answer("Try this.", recipe=RECIPE | {"setup": [fetch]}), role="setup")

    assert (await team.cli("prepare", "--repo", "shop")).status == 0


async def test_onboarding_offers_the_recipe_and_once_merged_it_is_the_repos_own(team):
    repo = team.add_repo(files=OBSCURE, gates=[], octospec=True)
    team.write_config()
    team.model.script(answer("Try this.", recipe=RECIPE), role="setup")
    assert (await team.cli("ask", "onboard shop")).status == 0
    assert ".octo-code.yaml" in repo.pulls[0].body

    git(repo.path, "update-ref", "refs/heads/main", repo.pulls[0].head)
    team.env["OCTO_CODE_DATA_DIR"] = str(team.folder / "another machine")
    prepared = await team.cli("prepare", "--repo", "shop", "--json")
    assert prepared.json["ready"] and prepared.json["environment"]["trusted"]
    assert len(team.engine_calls) == 1


async def test_a_teams_own_recipe_keeps_what_it_leaves_out_and_a_runner_with_no_tests_is_not_ready(team):
    files = {
        "package.json": '{"scripts": {"test": "node --test nowhere/"}}',
        "a.test.js": "require('node:test')('a', () => {});",
    }
    source = make_repo(team.folder / "web", files | workflow("run: npm test", more="    env: {MODE: ci}\n"))
    assert (await team.cli("prepare", "--repo", source)).status == 1

    commit(source, {".octo-code.yaml": "\ufeffgates: test $MODE = ci && node --test\r\n"})
    ran = await team.cli("prepare", "--repo", source)
    assert ran.status == 0 and "set-up    npm install" in ran.out and "ran 1 test in" in ran.out


async def test_in_a_monorepo_only_changes_to_a_broken_project_are_refused(team):
    web = {"web/package.json": '{"scripts": {"test": "no-such-runner"}}', "web/app.js": "let a = 1;\n"}
    team.add_repo(files=SAMPLE | web, gates=[])
    team.write_config()
    team.model.script(feature("tax"), DONE, bash("echo 'let b;' >> web/app.js"), DONE)

    ran = await team.cli("ask", "add tax to shop", "--json")
    assert [gate["command"] for gate in ran.json["gates"]] == [GATE] and ran.status == 0
    ran = await team.cli("ask", "add b to the web app in shop")
    assert "no-such-runner: not found" in ran.out and "Repair" not in ran.err


async def test_a_slow_suite_gets_the_time_that_it_needs(team):
    team.add_repo(gates=[f"sleep 0.5 && {GATE}"])
    team.write_config()
    assert (await team.cli("prepare", "--repo", "shop")).status == 0

    async with open_desk(team.data) as desk:
        with desk.worker.db.read() as session:
            row = session.get_one(Run, 1)
        run, limit = (
            ActiveRun(desk.worker, row.id, row.leg, row.fence),
            desk.worker.config.limits.minutes * 60,
        )
        _stop_if_due(run, limit + SUITE_RUNS * 0.5, None, None)
        with pytest.raises(Stop, match="limit of"):
            _stop_if_due(run, limit + 86400, None, None)


async def test_install_scripts_get_an_ordinary_clone_whose_hooks_go_nowhere(team):
    source = make_repo(team.folder / "shop")
    git(source, "tag", "v1.2")
    git(source, "switch", "-qc", "fix")
    commit(source, {"README.md": "More.\n"})
    setup = (
        "git config core.hooksPath .husky && echo 'exit 1' > .git/hooks/pre-commit && mkdir -p ~/.config/x"
        ' && test -z "$(git status --porcelain)" && git describe --tags > version'
    )
    gate = "grep -q v1.2 version && test -z $(git config core.hooksPath)"
    options = ["--class", "docs", "--setup", setup, "--gate", gate]
    ran = await team.cli("verify", "--repo", source, "--base", "main", *options)

    assert ran.status == 0, ran.out + ran.err
