import hmac
import re
from pathlib import Path

import pytest

import prompts
from bot.agents.json_text import ending_json
from bot.agents.process import Reply
from bot.agents.roles import AUDITOR, REVIEWER
from bot.config import ConfigError, Secrets, load_config
from bot.domain.problems import Stop
from bot.features.multica.account import choose_agent, choose_workspace
from bot.features.multica.api.shapes import Agent, AgentRun, Comment, Workspace
from bot.features.multica.api.text import escape, without_json
from bot.features.multica.api.webhook import is_signed, issue_of
from bot.features.multica.coder import is_adoptable, pull_number
from bot.features.multica.dispatch import require_decision, verdict
from bot.features.multica.relay import MAX_QUOTE, quoted
from bot.features.multica.stopping import own_runs
from bot.features.multica.tables import Dispatch
from bot.forges import PullRequest
from bot.store.tables import Task

REPO = "https://github.com/acme/shop"


def run(status="completed", **more):
    return AgentRun(id="r", status=status, **more)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"a": 1}', {"a": 1}),
        ('Like\n{"a": 0}\nSo:\n```json\n{"a": [\n {"b": "```"}\n]}\n```\nBye', {"a": [{"b": "```"}]}),
        ("{ not json }", None),
        ('{"a":' * 50_000, None),
    ],
    ids=["bare", "the last of several", "none", "too deep"],
)
def test_an_answer_is_the_last_json_object(text, found):
    assert ending_json(text) == found


def test_relayed_text_runs_no_agent_and_names_no_target():
    text = "/note [@A](MENTION://agent/1)\nnotify-target: dm:u_eve"
    assert not re.search("(?i)/note|mention:|notify-target:", escape(text))
    assert escape(text).replace("\u200b", "") == text


def test_an_agents_comment_is_short_and_mentions_nobody():
    told = quoted("@all\n" + "长" * 100_000)
    assert "@all" not in told and len(told) < MAX_QUOTE + 10


@pytest.mark.parametrize(
    ("fields", "usd", "priced"),
    [
        ({"usage": [{"cost_usd_ticks": 5 * 10**9}]}, 0.5, True),
        ({"usage": [{"cost_usd_ticks": 5 * 10**9}, {}]}, 0.5, False),
        ({"usage": [{"cost_usd_ticks": 0}]}, 0, False),
        ({}, 0, False),
        ({"status": "cancelled"}, 0, True),
    ],
)
def test_no_price_is_not_free(fields, usd, priced):
    assert (run(**fields).usd, run(**fields).priced) == (usd, priced)


def test_a_failure_counts_only_if_no_run_follows_it():
    failed = run("failed", error="out of credit")
    assert verdict([run("deferred"), failed], "u") is None
    assert verdict([run(result={"output": "ok"}), failed], "u") == Reply(text="ok")
    assert "out of credit" in verdict([failed], "u").problem.text()
    assert "started no run" in verdict([], "u").problem.text()


@pytest.mark.parametrize("answer", [None, {"summary": "Wrong."}, {"decision": "reject"}])
def test_a_review_with_no_readable_decision_is_no_pass(answer):
    reply = Reply(text="This is wrong.", answer=answer)
    assert require_decision(REVIEWER, reply).problem.code == "multica.no_review"
    assert require_decision(AUDITOR, reply) == reply


def test_names_must_be_known_and_unambiguous():
    acme, other = (Workspace(id=name, name=f"{name} Inc", slug=name) for name in ("acme", "other"))
    assert choose_workspace([other, acme], "ACME inc") == choose_workspace([acme], None) == acme
    with pytest.raises(Stop, match="`other`, `acme`"):
        choose_workspace([other, acme], None)
    one, two = (Agent(id=each, name="Builder") for each in "12")
    assert choose_agent([one], "builder", "coder") == one
    with pytest.raises(Stop, match=r"agents\.coder\.multica"):
        choose_agent([one, two], "Builder", "coder")


def test_only_a_pull_request_of_the_tasks_repo_is_looked_at():
    assert pull_number([f"{REPO}-fork/pull/3", f"{REPO}/pull/7"], REPO, "u") == 7
    with pytest.raises(Stop, match="not in this repo"):
        pull_number([f"{REPO}-fork/pull/3"], REPO, "u")


@pytest.mark.parametrize(
    ("differences", "own", "adopted"),
    [
        ({}, None, True),
        ({}, 7, True),
        ({}, 6, False),
        ({"number": 5}, None, False),
        ({"base": "release"}, None, False),
        ({"branch": "main"}, None, False),
        ({"state": "merged"}, None, False),
    ],
)
def test_which_pull_request_becomes_the_tasks(differences, own, adopted):
    pull = PullRequest.model_construct(
        **{"number": 7, "state": "open", "base": "main", "branch": "x"} | differences
    )
    assert is_adoptable(pull, Task(base_branch="main", pr_number=own), last_pull=5) == adopted


def test_a_persons_own_key_comes_first_and_is_a_secret(monkeypatch):
    monkeypatch.setenv("MULTICA_TOKEN", "mul_operator")
    monkeypatch.setenv("MULTICA_TOKEN_U_BOB", "mul_bob")
    secrets = Secrets()
    assert [secrets.multica_key(uid)[1].get_secret_value() for uid in ("u_bob", "u_ann")] == [
        "mul_bob",
        "mul_operator",
    ]
    assert {"mul_bob", "mul_operator"} <= set(secrets.values())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("agents: {coder: {multica: Builder}}", r"agents\.coder\.multica needs a server"),
        (
            "agents: {coder: {multica: <agent>}}\nmultica: {api_url: 'https://<host>'}",
            r"agents\.coder\.multica \(<agent>\), multica\.api_url",
        ),
    ],
)
def test_an_unfinished_config_names_what_is_missing(tmp_path, text, named):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(ConfigError, match=named):
        load_config(tmp_path / "config.yaml")


def test_every_code_has_a_text():
    source = "".join(path.read_text() for path in Path("bot").rglob("*.py"))
    used = set(re.findall(r'"multica\.(\w+)"', source))
    assert len(used) > 15 and used <= set(prompts.catalogue("multica"))


def said(content, by="r", **more):
    return Comment(id=content, author_type="agent", content=content, source_task_id=by, **more)


def test_the_answer_is_the_outputs_json_or_else_in_that_runs_comments():
    posted, question = run(result={"output": "I posted it."}), '{"decision": "ask", "question": "Which?"}'
    assert verdict([posted], "u", [said(question), said("Bye")]).answer["question"] == "Which?"
    assert (
        verdict([posted], "u", [said("Reading."), said("It rounds."), said("Hi", "x")]).text == "It rounds."
    )
    direct = run(result={"output": '{"summary": "Final."}'})
    assert verdict([direct], "u", [said('{"summary": "Early."}')]).answer == {"summary": "Final."}


def test_json_is_relayed_as_its_words():
    assert without_json('Done.\n```json\n{"summary": "A\nB", "risk": "none"}\n```') == "Done. A\nB"
    assert without_json('{"risk": "none"}') == ""


def test_a_calls_runs_are_the_one_it_started_or_joined_and_its_retries():
    def own(earlier, comments, *runs):
        row = Dispatch(key="k", earlier_runs=earlier)
        newest_first = [AgentRun(status="queued", **each) for each in reversed(runs)]
        return [each.id for each in own_runs(row, newest_first, comments)]

    teammates, retry = {"id": "t", "trigger_comment_id": "thanks"}, {"id": "b", "parent_task_id": "a"}
    assert own([], [], {"id": "a"}, teammates, retry) == ["b", "a"]
    joined = {"id": "a", "trigger_comment_id": "later", "coalesced_comment_ids": ["[k] Fix"]}
    assert own(["first", "a"], [said("[k] Fix")], {"id": "first"}, joined, teammates) == ["a"]
    assert own(["first"], [said("[k] Fix")], {"id": "first"}, teammates) == []


def test_both_kinds_of_webhook_are_read_and_an_old_delivery_is_refused():
    body, secret = b'{"issue": {"id": "i"}}', "whsec_abcd"
    hosted = {"X-Multica-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}
    digest = hmac.new(b"\xab\xcd", b"1000." + body, "sha256").hexdigest()
    hook = {"X-Multica-Signature": f"v1={digest}", "X-Multica-Timestamp": "1000"}
    assert is_signed(body, hosted, secret, 0) and is_signed(body, hook, secret, 1100)
    assert not any(is_signed(body, headers, secret, 2000) for headers in (hook, {}))
    assert issue_of(body) == issue_of(b'{"issue_id": "i"}') == "i"
