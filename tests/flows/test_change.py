"""From a mention to a pull request, through the real CLI in the real sandbox."""

from handlers.demo.model import Step, answer, bash, reviewed, write
from handlers.demo.sample import GATE, SAMPLE
from tests.repos import branches, changed, git
from tests.scripts import (
    ALREADY_SO,
    BREAK,
    CI_ANNOUNCED,
    CI_EDIT,
    DONE,
    FIX,
    HONEST,
    MEND,
    REQUEST,
    TEST,
    Hold,
    costing,
    plan,
)


async def test_a_mention_becomes_a_checked_pull_request(team):
    repo = team.add_repo(reviewers=[{"octo": "u_bob", "forge": "bob"}])
    team.config["identity"] = {"name": "Shop Bot", "email": "bot@shop.test"}
    team.config["notify"] = {"coordination_group": f"thread:{team.octo.group}"}
    team.model.script(costing(0.25, FIX), costing(0.25, TEST), costing(0.1, DONE))
    await team.start()
    team.say(REQUEST)

    result = await team.result()
    [pull], [thread] = repo.pulls, team.octo.threads
    commit = git(repo.path, "rev-parse", pull.head)
    assert (pull.head, pull.base, pull.draft) == ("feat/cap-discounts-at-50", "main", False)
    assert (pull.title, pull.reviewers) == ("feat: cap discounts at 50%", ["bob"])
    assert commit in pull.body and REQUEST in pull.body
    assert changed(repo.path, pull.head) == ["shop/cart.py", "tests/test_cart.py"]
    log = git(repo.path, "log", "--format=%an <%ae>%n%B", f"main..{pull.head}")
    assert log.startswith("Shop Bot <bot@shop.test>\nfeat: cap discounts at 50%")
    assert log.endswith("Requested-by: Ann")

    assert (result.channel_id, result.mentions) == (thread.channel_id, ["u_ann"])
    assert pull.url in result.text and f"`{GATE}` on {commit[:7]}" in result.text and "$0.60" in result.text
    progress, _ = [each for each in team.octo.sent if each.channel_id == thread.channel_id]
    assert progress.versions[0].startswith("👀 T1 · shop · Cap discounts at 50%")
    await team.hear("🏁 T1")
    assert (await team.hear("asks for your review")).channel_id == "u_bob"
    await team.settle()
    told = [each.channel_id for each in team.octo.sent if "is ready for review" in each.text]
    assert sorted(told) == sorted([thread.channel_id, team.octo.group, "u_ann"])
    assert "Never use floats" in team.prompts()[0]
    assert not list((team.data / "runs").iterdir())


async def test_a_request_in_chinese_is_answered_in_chinese_on_an_old_server_without_threads(team):
    team.octo.mode, team.octo.has_threads = "old", False
    repo = team.add_repo(aliases=["后端"])
    team.add_repo("web")
    team.model.script(*HONEST)
    await team.start()
    team.say("给后端加个限流")

    result = await team.result()
    assert "可以评审" in result.text and repo.pulls[0].url in result.text
    assert result.channel_id == team.octo.group


async def test_a_red_gate_resumes_the_same_conversation_and_names_the_gap(team):
    repo = team.add_repo()
    team.model.script(FIX, TEST, BREAK, answer("All tests pass."), MEND, DONE)
    await team.start()
    team.say(REQUEST)

    assert "is ready" in (await team.result()).text
    calls = [heard for heard in team.engine_calls if heard.role == "coder"]
    assert len({heard.headers["x-claude-code-session-id"] for heard in calls}) == 1
    assert "900 != 899" in calls[4].text and "900 != 899" not in calls[3].text
    assert git(repo.path, "rev-list", "--count", f"main..{repo.pulls[0].head}") == "1"


async def test_work_that_stays_red_is_a_draft_and_retry_goes_on_from_it(team):
    repo = team.add_repo(reviewers=[{"forge": "bob"}])
    team.model.script(FIX, TEST, BREAK, *[answer("All tests pass.")] * 4)
    await team.start()
    team.say(REQUEST)

    result = await team.result()
    [pull] = repo.pulls
    assert result.text.startswith("❌") and "3 repairs" in result.text and pull.url in result.text
    assert pull.draft and not pull.reviewers and len(team.prompts()) == 7
    assert (await team.task())["outcome"] == "FailedUnverifiable"

    team.model.script(MEND, DONE)
    team.say("retry, the rounding is off by one", channel=result.channel_id)
    assert (await team.result(2)).text.startswith("✅")
    assert "the rounding is off by one" in team.prompts()[-1] and REQUEST in team.prompts()[-1]
    assert repo.pulls == [pull] and not pull.draft and pull.reviewers == ["bob"]


async def test_gates_run_on_the_commit_and_not_on_what_lies_in_the_worktree(team):
    team.add_repo(files={**SAMPLE, ".gitignore": "local.txt\n"}, gates=[GATE, "test -f local.txt"])
    team.model.script(FIX, TEST, bash("touch local.txt"), *[DONE] * 4)
    await team.start()
    team.say(REQUEST)

    assert "`test -f local.txt` fails" in (await team.result()).text
    assert "not in the commit: `local.txt`" in team.prompts()[-1]


async def test_no_change_is_a_success_only_when_the_bot_has_seen_that_it_is_already_so(team):
    repo = team.add_repo()
    team.model.default_replies["coder"] = Step("I decline.", stop_reason="refusal")
    team.model.script(reviewed("That shows only a word.", "fix"), role="reviewer")
    await team.start()
    tries = [
        ([], "under its safety rules"),
        ([Step("I pushed abc1234.")] * 2, "no usable answer as the coder"),
        ([write("/etc/shop.conf", "x"), ALREADY_SO], "denied these: `/etc/shop.conf`"),
        ([answer("It is so already.")], "nothing shows"),
        ([answer("It is so already.", shown_by="true")], "It offered `true`"),
        ([ALREADY_SO], "That shows only a word."),
        ([ALREADY_SO], "I checked that: `grep -q percent shop/cart.py`"),
    ]
    for number, (steps, words) in enumerate(tries, 1):
        team.model.script(*steps)
        team.dm("retry T1" if number > 1 else REQUEST)
        told = (await team.result(number)).text
        assert words in told and told.startswith("✅") == (number == len(tries)), told

    sessions = [
        each.headers["x-claude-code-session-id"] for each in team.engine_calls if each.role == "coder"
    ]
    assert sessions[0] != sessions[-1] and len(set(sessions)) == 2
    assert (repo.pulls, branches(repo.path)) == ([], ["main"])


async def test_only_the_change_is_pushed_whatever_the_engine_does_with_git(team):
    repo = team.add_repo()
    mess = bash(f"{GATE} > run.log 2>&1; git checkout -b stray; git commit -am mine")
    team.model.script(FIX, mess, bash("git init -q docs; echo hi > docs/a.md"), TEST, DONE)
    await team.start()
    team.say(REQUEST)

    await team.result()
    assert branches(repo.path) == [repo.pulls[0].head, "main"]
    assert changed(repo.path, repo.pulls[0].head) == ["docs/a.md", "shop/cart.py", "tests/test_cart.py"]


async def test_a_token_that_expires_before_the_push_costs_no_model_call_to_retry(team):
    repo, hold = team.add_repo(), Hold()
    team.model.script(FIX, TEST, hold.at(DONE))
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    team.github.expire_token()
    hold.release()

    result = await team.result()
    assert "An operator" in result.text and "work so far is kept" in result.text
    team.github.restore_token()
    calls = len(team.prompts())
    team.say("retry", channel=result.channel_id)
    assert repo.pulls == [] and (await team.result(2)).text.startswith("✅")
    assert len(repo.pulls) == 1 and len(team.prompts()) == calls


async def test_an_edit_to_ci_is_pushed_only_after_an_approver_says_so(team):
    repo = team.add_repo()
    team.model.script(plan(announced=CI_ANNOUNCED), role="planner")
    team.model.script(FIX, TEST, CI_EDIT, DONE)
    await team.start()
    team.say(REQUEST, uid="u_eve")
    asking = await team.hear("needs an approver")
    assert "+x: 1" in asking.text and branches(repo.path) == ["main"]

    team.say("approve", uid="u_eve", channel=asking.channel_id)
    await team.hear("takes an approver")
    await team.crash()
    await team.start()
    assert branches(repo.path) == ["main"]
    calls = len(team.prompts())
    team.say("approve", channel=asking.channel_id)
    assert (await team.result()).text.startswith("✅")
    assert ".gitlab-ci.yml" in changed(repo.path, repo.pulls[0].head)
    assert len(team.prompts()) == calls


async def test_a_wait_that_nobody_answers_ends_blocked(team):
    repo = team.add_repo()
    team.config["limits"] |= {"wait_hours": 0.0001}
    team.model.script(plan(announced=CI_ANNOUNCED), role="planner")
    team.model.script(FIX, TEST, CI_EDIT, DONE)
    await team.start()
    team.say(REQUEST)

    assert "silence is not a yes" in (await team.result()).text
    assert (await team.task())["outcome"] == "FailedBlocked" and branches(repo.path) == ["main"]


async def test_a_public_pull_request_quotes_no_chat_and_relayed_text_triggers_nothing(team):
    repo = team.add_repo(private=False)
    team.model.script(FIX, TEST, answer("Fixes #12, thanks @acme/all [skip ci]", subject="closes #3"))
    await team.start()
    team.say(f"{REQUEST}. The customer Initech complained")

    await team.result()
    [pull] = repo.pulls
    published = f"{pull.title}\n{pull.body}\n{git(repo.path, 'log', '-1', '--format=%B', pull.head)}"
    assert "thanks" in published
    assert not [live for live in ("Initech", "#12", "#3", "@acme", "[skip ci]") if live in published]


async def test_read_only_work_answers_and_can_write_nothing(team):
    repo = team.add_repo()
    found = answer("It rounds down.", report="See shop/cart.py:2.")
    team.model.script(bash("echo x >> README.md"), found, role="auditor")
    await team.start()
    team.say("find out why totals in shop are a cent short, don't change anything")

    assert "It rounds down." in (await team.result()).text
    report = await team.octo.wait_for(lambda each: each.file)
    assert report.file == ("T1-report.md", b"It rounds down.\n\nSee shop/cart.py:2.")
    assert [heard.role for heard in team.engine_calls] == ["auditor", "auditor"]
    assert "Read-only file system" in team.prompts("auditor")[-1]
    assert not team.engine_calls[-1].tools & {"Edit", "Write"} and branches(repo.path) == ["main"]
