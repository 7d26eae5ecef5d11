"""A mention on an issue or a PR, from the poll through the router to the comment that answers it."""

import asyncio

import pytest
from sqlalchemy import select

from bot.app.context import CommandContext
from bot.app.dispatcher.view import make_view
from bot.change.follow import Follower
from bot.change.mentions import read_mentions
from bot.domain.request import Asker, Context, Request
from bot.runtime.forge_delivery import send_comments
from bot.store.tables import Incoming, Outgoing, Run, Task
from bot.store.tasks import instruct
from bot.understanding import understand
from handlers.chat.intake import Intake
from tests.scripts import HONEST
from tests.team import until

BOT = "@octo-code-bot"


async def answer_all(desk, look=None):
    intake = Intake(desk.worker, None, desk.worker.me)
    await (look or read_mentions(desk.worker))
    await intake._drain()
    await asyncio.gather(*intake._under_way.values())
    await desk.act()
    await send_comments(desk.worker)


async def mention(desk, number, author, text):
    """Gives the bot's new comments."""
    desk.repo.comment(number, author, text)
    before = len(desk.repo.comments(number))
    await answer_all(desk)
    return desk.repo.comments(number)[before:]


def stored(desk, table):
    with desk.db.read() as session:
        return session.scalars(select(table)).all()


def configure(desk, **settings):
    repos = desk.worker.config.repos
    repos["shop"] = repos["shop"].model_copy(update=settings)


async def test_a_mention_is_answered_there_once_with_the_users_own_rights(desk):
    desk.github.fail("create_comment", "lost")
    [answer] = await mention(desk, 1, "eve", f"{BOT} retitle T1 Add a file")
    assert desk.pull.title == "Add a file" and desk.pull.url in answer
    [answer] = await mention(desk, 1, "eve", f"{BOT} merge")
    assert "reviewer" in answer and len(desk.runs) == 1
    await mention(desk, 1, "bob", f"{BOT} merge")
    await answer_all(desk)
    assert [(run.cause, run.requester) for run in desk.runs[1:]] == [("merge", "u_bob")]
    assert len(stored(desk, Incoming)) == 3


async def test_anyone_else_and_an_edited_or_quoted_mention_is_ignored(desk):
    desk.repo.collaborators += ["carol", "out"]
    # Joe can't write, Carol is no user, and Out has no access.
    for author in ("joe", "carol", "out", "octo-code-bot", None):
        desk.repo.comment(1, author, f"{BOT} close T1")
    desk.repo.comment(1, "bob", f"> {BOT} close T1\n\nNo.")
    desk.repo.comment(1, "bob", "Hm.")
    desk.repo.edit_last_comment(1, f"{BOT} close T1")
    await answer_all(desk)
    assert not stored(desk, Incoming) and not stored(desk, Outgoing)


async def test_a_group_gives_access_only_to_its_members(desk):
    worker, issue = desk.worker, desk.repo.add_issue("Crash", "").number
    desk.repo.collaborators.append("out")
    worker.config.access.groups.append("g1")
    assert await mention(desk, issue, "out", f"{BOT} repos") == []
    worker.roster.last_seen["g1"] = {"u_out": "Out"}
    assert "shop" in (await mention(desk, issue, "out", f"{BOT} repos"))[-1]


async def test_a_login_that_may_be_a_persons_is_answered_only_if_the_config_says_so(desk, monkeypatch):
    async def login():
        return "abbott"

    monkeypatch.setattr(desk.worker.services.forges[desk.repo.url], "login", login)
    assert await mention(desk, 1, "bob", "@abbott status") == []
    configure(desk, mentions=True)
    assert await mention(desk, 1, "bob", "@abbott status")


async def test_nothing_of_other_repos_or_tasks_is_said_there(desk):
    desk.repo.collaborators.append("joe")
    desk.call("remember", "u_joe", repo="vault", rule="CANARY")
    desk.call("remember", "u_joe", repo="shop", rule="CANARY")
    issue = desk.repo.add_issue("Crash", "").number
    asked = [
        "repos",
        "status",
        "status T1",
        "status T2",
        "cancel T3",
        "retry",
        "help",
        "/remember vault Be kind",
    ]
    for text in [*asked, "/cost", "/doctor", "/console", "/loops", "pause"]:
        [answer] = await mention(desk, issue, "joe", f"{BOT} {text}")
        names = ["CANARY", "Add a", "site", "$0", *([] if "vault" in text else ["vault"])]
        assert not [name for name in names if name in answer], answer
    assert [run.state for run in stored(desk, Run)] == ["ended", "queued", "queued"]


async def test_on_its_pr_the_dispatcher_sees_the_task_but_not_what_was_said_in_chat(desk):
    there = Asker(uid="u_bob", name="bob", place="forge:shop:pull:1", via="forge")
    with desk.db.write() as session:
        run = session.get_one(Run, 1)
        instruct(session, run, "request", run.request.model_copy(update={"text": "CANARY"}))
        context = CommandContext(desk.worker, session, "k", Request(asker=there, text="why?"))
        view = make_view(context, understand("why?", []), Context())
    assert view.task == 1 and "CANARY" not in view.prompt and "site" not in view.prompt


@pytest.mark.parametrize("first", ["poll", "follower"])
async def test_a_mention_on_the_bots_own_pr_is_no_rework_as_well(desk, first):
    follower = Follower(desk.worker)
    desk.repo.comment(1, "bob", f"{BOT} draft T1")
    if first == "follower":
        await follower._follow_repo(desk.worker.config.repos["shop"], [desk.stored])
    await answer_all(desk, follower.look())
    assert desk.pull.draft and len(desk.runs) == 1 and len(desk.repo.comments(1)) == 2


async def test_the_pr_of_a_task_in_several_repos_is_left_to_the_follower(desk):
    with desk.db.write() as session:
        session.get_one(Task, 1).linked = ["T2 (vault)"]
    desk.repo.comment(1, "bob", f"{BOT} rename it")
    await answer_all(desk, Follower(desk.worker).look())
    assert desk.runs[-1].cause == "rework" and not stored(desk, Incoming)


async def test_a_poll_with_no_news_costs_no_quota(desk):
    await mention(desk, 1, "bob", f"{BOT} status")
    for _ in range(2):
        await read_mentions(desk.worker)
    used, calls = desk.github.quota_used, len(desk.github.calls)
    await read_mentions(desk.worker)
    assert (desk.github.quota_used, desk.github.calls[calls:]) == (used, ["list_all_comments"])


async def test_an_answer_that_the_forge_refuses_goes_by_dm(desk):
    desk.repo.comment(1, "eve", f"{BOT} draft T1")
    desk.repo.can_push = False
    await answer_all(desk)
    assert "Not done" in desk.news()["dm:u_eve"][0]


async def test_an_issue_becomes_a_pr_from_a_mention(team):
    repo = team.add_repo(people=[{"octo": "u_bob", "forge": "bob"}])
    team.add_repo("web")
    issue = repo.add_issue("Cap discounts at 50%", "Seen with 999. This also fixes #7.")
    team.model.script(*HONEST)
    await team.start()
    repo.comment(issue.number, "bob", f"{BOT} fix this")
    await until(lambda: len(repo.comments(issue.number)) > 2)
    _, begun, result = repo.comments(issue.number)
    assert f"{BOT} cancel T1" in begun and "✅" in result and repo.pulls[0].url in result
    assert "Seen with 999." in team.prompts()[0] and "\nCloses #1.\n" in repo.pulls[0].body
    assert "#7" not in repo.pulls[0].body
