import re

import pytest

from bot.app.doctor.repos import programs_of
from handlers.demo.model import Step
from handlers.demo.sample import SAMPLE
from tests.repos import branches


def by_name(report):
    return {check["name"]: check for check in report["checks"]}


async def test_a_sound_set_up_is_ready_and_the_doctor_changes_nothing(team):
    repo = team.add_repo(octospec=True)
    team.write_config()
    team.model.script(Step("ready"), role=None)
    ran = await team.cli("doctor", "--json")

    assert ran.status == 0 and ran.json["ready"]
    statuses = {name: check["status"] for name, check in by_name(ran.json).items()}
    assert statuses.pop("browser") in ("ok", "warn")  # It depends on the machine.
    host = [
        "config",
        "octo",
        "engine",
        "engine login",
        "dispatcher",
        "sandbox",
        "git",
        "database",
        "disk",
        "budget",
    ]
    host += ["octo address", "octo threads", "octo approvers", "octo groups and targets"]
    per_repo = {
        "shop: access": "ok",
        "shop: push rights": "ok",
        "shop: grants": "ok",
        "shop: commit rules": "ok",
        "shop: onboarding": "warn",
        "shop: environment": "ok",
        "shop: gates": "warn",
    }
    assert statuses == dict.fromkeys(host, "ok") | per_repo
    assert len(team.model.requests) == 1 and not team.data.exists() and branches(repo.path) == ["main"]


async def test_on_a_stock_octo_it_tells_of_threads_each_unreachable_approver_and_a_missing_grant(team):
    team.octo.mode, team.octo.has_threads = "old", False
    team.add_repo(reviewers=[{"octo": "u_bob"}, {"octo": "u_eve"}]).checks_readable = False
    team.config["access"]["operators"].append("u_joe")
    del team.env["ANTHROPIC_API_KEY"]  # so that no engine is started
    team.write_config()
    checks = (await team.cli("doctor", "--json")).json["checks"]
    warned = {check["name"]: check["detail"] for check in checks if check["status"] == "warn"}

    assert "DM_THREAD_ON=true" in warned["octo threads"] and "Checks" in warned["shop: grants"]
    assert sorted(re.findall(r"/approve (\w+)", warned["octo approvers"])) == ["u_eve", "u_joe"]


async def test_each_problem_comes_with_its_fix(team):
    team.add_repo(gates=["CGO=0 no-such-tool test"]).can_push = False
    team.add_repo("art", files={**SAMPLE, ".gitattributes": "*.psd filter=lfs\n"})
    team.config["repos"]["gone"] = {"url": "/nowhere/gone.git"}
    team.env["OCTO_BOT_TOKEN"] = "bf_wrong"
    team.write_config()
    team.model.script(Step("Sure! ready"), role=None)
    ran = await team.cli("doctor", "--json")

    assert ran.status == 1 and not ran.json["ready"]
    for name, words in {
        "octo": "BotFather",
        "engine login": "wrong answer",
        "shop: push rights": "write access",
        "shop: gates": "`no-such-tool` can't be found",
        "art: Git LFS": "pointer files",
        "gone: access": "check its `url`",
    }.items():
        assert words in by_name(ran.json)[name]["detail"]


async def test_with_no_config_it_says_how_to_make_one_and_names_a_login_that_cannot_be_carried(team):
    del team.env["ANTHROPIC_API_KEY"]
    team.env["CLAUDE_CODE_USE_BEDROCK"] = "1"
    ran = await team.cli("doctor")

    assert ran.status == 1 and "❌ config" in ran.out and "octo-code init" in ran.out
    assert "Amazon Bedrock" in ran.out and "✅ sandbox" in ran.out
    assert (await team.cli("doctor", "--nope")).status == 2


async def test_in_chat_host_details_reach_operators_only(team):
    team.add_repo()
    team.model.script(Step("ready"), role=None)
    await team.start()
    team.say("安装 octo-code", uid="u_eve")
    assert "⚠️ engine login (not checked)" in (await team.hear("管理员")).text and not team.model.requests
    team.say("/doctor")
    await team.hear("details by DM")

    assert {each.channel_id for each in team.octo.sent if str(team.data) in each.text} == {"u_ann"}

    team.model.default_replies["planner"] = Step("expired", status=401)
    team.say("cap discounts at 50% in shop")
    await team.result()
    team.say("/doctor", uid="u_eve")
    assert "❌ engine login" in (await team.hear("Not ready.")).text


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("go vet ./... && go test ./...", ["go", "go"]),
        ("cd web; CI=1 npm test | tee 'a;b'", ["cd", "npm", "tee"]),
        ("env A=b ./scripts/check.sh", ["./scripts/check.sh"]),
        ("$RUNNER test", []),
    ],
)
def test_the_programs_of_a_gate_are_found_without_running_it(command, programs):
    assert programs_of(command) == programs
