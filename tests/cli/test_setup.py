import json
import re
import subprocess
import sys

from bot.config import load_config


async def test_init_writes_a_config_that_names_what_is_left_and_then_loads(team):
    assert "fill in" in (await team.cli("init")).out
    path = team.home / "config.yaml"
    refused = await team.cli("serve")
    assert refused.status == 1 and "octo.api_url" in refused.err and "repos.my-repo.url" in refused.err

    # Every commented key is real, too.
    text = re.sub(r"<[^<>]+>", "x", path.read_text()).replace("GROUP_NO", "0123")
    header, rest = text.split("octo:\n")
    path.write_text("octo:\n" + re.sub(r"(?m)^( *)# (?=[a-z_]+:|  )", r"\1", rest))
    config = load_config(path)
    assert config.repos["my-repo"].forward == {"redis": 6379} and config.sandbox.allow_hosts

    again = await team.cli("init")
    assert again.status == 1 and "File exists" in again.err and header not in path.read_text()


async def test_parse_prints_a_line_for_each_line(team):
    (team.home / "config.yaml").write_text("repos:\n  shop: {url: /nowhere}\n")
    lines = ['\ufeff{"text": "fix the login in shop"}', "", "oops", '{"text": "修复登录超时"}']
    lines += ['{"text": "close T7"}', '{"text": "close the modal"}']
    ran = await team.cli("parse", stdin="\r\n".join(lines).encode())

    first, bad, last, command, sentence = map(json.loads, ran.out.splitlines())
    assert first == {"kind": "change", "repo": "shop", "slug": "fix-the-login"}
    assert "line 3" in bad["error"] and last["kind"] == "clarify" and last["sure"] is False
    assert (command["kind"], "sure" in command, sentence["sure"]) == ("close", False, False)
    assert ran.status == 1 and not team.data.exists()


async def test_parse_asks_the_dispatcher_where_it_is_not_sure_and_scores_the_labels(team):
    team.add_repo()
    team.write_config()
    labelled = [("fix the login in shop", "change"), ("explain shop", "inspect"), ("shop is great", "chat")]
    lines = "\n".join(json.dumps({"text": text, "kind": kind}) for text, kind in labelled)
    ran = await team.cli("parse", "--model", stdin=lines.encode())

    read = [json.loads(line) for line in ran.out.splitlines()]
    assert [(each["kind"], each["repo"], each["right"]) for each in read] == [
        ("change", "shop", True),
        ("inspect", "shop", True),
        ("change", "shop", False),
    ]
    assert (
        "2 of 3" in ran.err and len(team.model.requests) == 2 and (await team.cli("show", "T1")).status == 1
    )


async def test_serve_says_so_when_octo_refuses_the_token(team):
    team.env["OCTO_BOT_TOKEN"] = "bf_wrong_token"
    team.write_config()
    ran = await team.cli("serve")
    assert ran.status == 1 and "Octo refused the bot token" in ran.err and "bf_wrong_token" not in ran.err


def test_the_command_line_loads_no_workflow_engine_until_it_needs_one():
    code = "import sys, handlers.cli, bot.understanding; print({'dbos', 'sqlalchemy'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
