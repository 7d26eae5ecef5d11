"""Retitling, drafting, closing and the rest, through their operations."""

import asyncio

import pytest

from bot.change.actions import due_actions, perform
from bot.runtime.operation import Refusal
from bot.store.tables import Run, State
from handlers.chat.words import read_command
from handlers.cli.ask import print_answer
from handlers.terminal import Terminal
from tests.repos import push_to
from tests.scripts import DONE, feature


async def test_each_is_answered_only_once_it_is_done_and_opens_no_run(desk):
    pull = desk.pull
    assert desk.call("retitle", title="Add a, fixes #7 for @bob") is None
    assert (pull.title, desk.news()) == ("feat: add a", {})
    await desk.act()
    assert pull.title == "Add a, fixes #\u200b7 for @\u200bbob" and pull.title in desk.news()["dm:u_eve"][0]
    assert "is a draft now" in await desk.do("draft") and pull.draft
    assert "已标为就绪" in await desk.do("ready", "u_bob", task=1, language="zh") and not pull.draft
    assert "is closed" in await desk.do("close") and pull.state == desk.stored.state == "closed"
    assert "`reopen T1`" in await desk.do("draft", task=1) and not pull.draft
    assert "open again" in await desk.do("reopen") and pull.state == desk.stored.state == "open"
    assert len(desk.runs) == 1 and desk.stored.verified == pull.sha


@pytest.mark.parametrize("name", ["retitle", "draft", "ready", "close", "reopen", "rerun_ci", "ask_review"])
async def test_only_the_requester_and_approvers_may(desk, name):
    given = {"retitle": {"title": "Mine"}, "ask_review": {"people": ["bob"]}}.get(name, {})
    with pytest.raises(Refusal, match="Only the person who asked for T1"):
        desk.call(name, "u_joe", task=1, **given)
    assert not due_actions(desk.worker)


async def test_an_unverified_or_moved_head_is_not_made_ready(desk):
    desk.pull.draft = True
    desk.set(verified=None)
    assert "has not passed my checks" in await desk.do("ready")
    desk.set(verified=desk.pull.sha)
    push_to(desk.repo.path, "feat/a", {"b": "b\n"})
    assert "has not passed my checks" in await desk.do("ready") and desk.pull.draft


async def test_a_refusal_or_an_outage_is_told_as_such(desk):
    desk.repo.drafts = False
    assert (await desk.do("draft")).startswith("Not done.") and not desk.stored.kept_draft
    desk.github.fail("update_pull", "500", times=4)
    assert "can't tell whether" in await desk.do("close") and desk.stored.state == "open"
    desk.repo.merge(1)
    assert "merged already" in await desk.do("close")


async def test_an_action_waits_while_its_task_publishes_and_close_waits_for_no_run(desk):
    with desk.db.write() as session:
        run = session.get_one(Run, 1)
        run.state = State.RUNNING
    desk.call("draft")
    assert due_actions(desk.worker)
    with desk.db.write() as session:
        session.get_one(Run, 1).sealed = True
    assert not due_actions(desk.worker)
    with pytest.raises(Refusal, match="cancel it first"):
        desk.call("close")


async def test_an_issue_is_opened_once_across_a_crash(desk, monkeypatch):
    forge = desk.worker.services.forges[desk.repo.url]
    open_ticket = forge.open_ticket

    async def then_die(*args, **more):
        await open_ticket(*args, **more)
        raise asyncio.CancelledError

    desk.call("open_issue", repo="shop", title="Totals are short", body="cc @bob, closes #1")
    [row] = due_actions(desk.worker)
    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(forge, "open_ticket", then_die)
        await perform(desk.worker, row)
    assert desk.news() == {}
    await desk.act()
    await perform(desk.worker, row)
    [issue] = desk.repo.issues
    assert desk.news() == {"dm:u_eve": [f"I opened the issue `Totals are short`: {issue.url}"]}
    assert "@\u200bbob, closes #\u200b1" in issue.body and "Opened for Eve" in issue.body


async def test_an_issue_tells_no_wider_circle_of_a_narrower_repo(desk):
    with pytest.raises(Refusal) as refused:
        desk.call("open_issue", repo="vault", title="Look")
    assert refused.value.code == "not_found"
    with pytest.raises(Refusal, match="may not see"):
        desk.call("open_issue", "u_joe", repo="shop", title="As in vault")
    assert "may not see" in await desk.do("open_issue", task=1, repo="site", title="Look")
    desk.repo.has_issues = False
    assert "no issue tracker" in await desk.do("open_issue", task=1, title="Look")
    assert not any(repo.issues for repo in desk.repos.values())


async def test_reviewers_are_found_by_name_and_never_guessed(desk):
    desk.worker.roster.last_seen["g"] = {"u_bob": "Bob Li", "u_joe": "Joe Li"}
    with pytest.raises(Refusal, match="`Li` could be `bob` or `joe`"):
        desk.call("ask_review", people=["Li"])
    desk.call("ask_review", people=["@Bob Li", "bob", "Bo", "out"])
    await desk.act()
    news = desk.news()
    [answer], [message] = news.pop("dm:u_eve"), news.pop("dm:u_bob")
    assert desk.pull.reviewers == ["bob"] and "Eve asks you to review T1" in message and not news
    assert all(
        words in answer for words in ("asked `bob`", "know `Bo`", "refused `out`", "no message to u_out")
    )


async def test_only_failed_checks_are_run_again_and_the_rest_is_named(desk):
    assert "has no CI" in await desk.do("rerun_ci")
    desk.repo.set_ci(desk.pull.sha, "green", name="lint")
    desk.repo.set_ci(desk.pull.sha, "red")
    desk.repo.set_status(desk.pull.sha, "red")
    desk.repo.can_rerun = False
    assert "write access to Actions" in await desk.do("rerun_ci")
    desk.repo.can_rerun = True
    answer = await desk.do("rerun_ci")
    assert "I started `test` again" in answer and "no way to start `jenkins`" in answer
    assert "still running" in await desk.do("rerun_ci")
    assert [job.conclusion for job in desk.repo.jobs[desk.pull.sha]] == ["success", None]


def test_the_words_are_a_command_only_with_a_task_or_a_slash():
    read = {
        "close T1": "close",
        "/close": "close",
        "关闭T1。": "close",
        "retitle T1 Add a file": "retitle",
        "rerun ci T1": "rerun_ci",
        "ask-review T1 bob,joe": "ask_review",
        **dict.fromkeys(["close the modal in web", "close T1 and the modal", "ready", "draft a README"]),
        **dict.fromkeys(["retitle the home page in shop", "改标题为中文", "请评审一下", "关闭弹窗"]),
    }
    for text, name in read.items():
        command = read_command(text, ["octo-code"], None)
        assert (command and command.name) == name, text


async def test_a_title_and_a_draft_outlast_a_push_and_the_terminal_can_undo_them(team):
    repo = team.add_repo()
    pull, thread = await team.open_pull(repo)
    team.say("retitle T1 Cap discounts", channel=thread)
    team.say("draft T1", channel=thread)
    await team.hear("is a draft now")
    team.model.script(feature("more"), DONE)
    team.say("add a value helper in shop", channel=thread)
    await team.result(2)
    assert (pull.title, pull.draft) == ("Cap discounts", True)
    assert "is ready for review" in (await team.cli("ready", "T1")).out and not pull.draft

    repo.set_ci(repo.tip(pull.head), "pending")
    assert "not merged yet" in (await team.cli("merge", "T1", "--when-green", "true")).out
    repo.set_ci(repo.tip(pull.head), "green")
    await team.hear("T1 is merged")
    assert pull.state == "merged"


async def test_ask_exits_with_zero_only_for_a_command_that_was_carried_out(desk):
    async def status(words):
        return print_answer(await Terminal(desk.worker, print).ask(words), json=False)

    assert [await status(words) for words in ("repos", "retitle T1 Cap")] == [0, 0]
    desk.repo.can_push = False
    for words in ("retitle T1 Limit", "cancel T9", "fix the broken footer link"):
        assert await status(words) == 1, words
    assert desk.pull.title == "Cap"
