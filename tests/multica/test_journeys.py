"""The real bot, with the test as multica's agents."""

import pytest

from handlers.demo.model import answer
from handlers.demo.sample import CART, ONBOARDED, SAMPLE, TESTS
from tests.repos import branches, push_to
from tests.scripts import CI_ANNOUNCED, PLAIN_REQUEST, REQUEST, plan
from tests.team import until

BRANCH = "agent/builder/cap"
ANSWER = {"summary": "Discounts stop at 50%.", "type": "feat", "subject": "cap discounts at 50%"}
FIXED = {CART: SAMPLE[CART].replace("100 - percent", "100 - min(percent, 50)")}
TESTED = {
    TESTS: SAMPLE[TESTS] + "\n    def test_cap(self):\n        self.assertEqual(discounted(1000, 80), 500)\n"
}
INDEX = ".octospec/rules/_index.yaml"
RULES = "rules:\n  - {id: cents, summary: Money is whole cents., load_bearing: true}\n"


@pytest.fixture
def use(team, multica):
    def use(agents, **settings):
        team.env["MULTICA_TOKEN"] = multica.token
        multica.workspaces[-1]["repos"] = [
            {"url": f"{each['url']}.git"} for each in team.config["repos"].values()
        ]
        team.config["multica"] = {"api_url": multica.url, "workspace": "Acme", "poll_seconds": 0.2} | settings
        team.config["agents"] |= {role: {"multica": name} for role, name in agents.items()}

    return use


async def run_number(multica, number):
    await until(lambda: len(multica.runs) >= number, f"run {number} in multica")
    return multica.runs[number - 1]


def told(team, words):
    return [each for each in team.octo.sent if words in each.text]


async def test_a_request_dispatched_to_the_stand_in_comes_back_verified_to_its_thread(team, multica, use):
    repo = team.add_repo(files=ONBOARDED | {INDEX: RULES}, octospec=True)
    use({"coder": "builder"}, web_url="https://multica.example")
    multica.fail("create", "lost")
    await team.start()
    team.say(f"{REQUEST} [@Thinker](mention://agent/1)")

    first = await run_number(multica, 1)
    first.issue.say("Reading the cart, @all.")
    first.issue.status = "in_progress"
    relayed = await team.hear("Reading the cart")
    thread, trailer = relayed.channel_id, f"\nnotify-target: thread:{relayed.channel_id}, dm:u_ann"
    assert first.prompt.endswith(trailer) and "mention://" not in first.prompt
    assert "- cents: Money is whole cents." in first.prompt and "80% off 1000 gives 500" in first.prompt
    assert "@all" not in relayed.text and first.issue.agent["name"] == "Builder"
    assert f"https://multica.example/acme/issues/{first.issue.id}" in (await team.hear("is in_progress")).text

    # The agent says that it is done, but has no test.
    push_to(repo.path, BRANCH, FIXED, start="main")
    pull = repo.add_pull(BRANCH, "Cap", "builder")
    first.issue.say("Opened PR #1.", run=first)
    first.finish(ANSWER)
    repair = await run_number(multica, 2)
    assert "The change is not complete" in repair.prompt and repair.prompt.endswith(trailer)
    tip = push_to(repo.path, BRANCH, TESTED)
    multica.comment(first.issue, "Thanks for looking at this")
    repair.finish("Added the test.", usd=0.25)

    result = await team.result()
    assert result.text.startswith("✅") and result.channel_id == thread, result.text
    assert pull.url in result.text and "1 test fails without the change" in result.text
    assert "cost unknown" in result.text and "coder unknown" in pull.body and tip in pull.body
    assert "changed nothing more" not in result.text and "Added the test." in pull.body
    assert "I posted the result" not in pull.body and not told(team, '"summary"')
    shown = await team.task()
    assert (shown["cost_usd"], shown["cost_by_role"]["coder"], shown["commit"]) == (None, None, tip)

    # A moved base is no reason for the bot to push to the agent's branch.
    push_to(repo.path, "main", {"LATER.md": "on main\n"})
    repo.review(1, "bob", "Please mention the cap in the README.", verdict="changes")
    # The teammate's run is still queued, so the bot's comment is merged into it.
    rework = multica.runs[2]
    await until(lambda: "mention the cap in the README" in rework.prompt and pull.url in rework.prompt)
    tip = push_to(repo.path, BRANCH, {"README.md": "Discounts stop at 50%.\n"})
    rework.finish(ANSWER, usd=0.5, in_comment=False)
    result = await team.result(2)
    assert "rework 1 of 3" in result.text and "$0.50" in result.text
    await until(lambda: sum(each["content"].startswith("/note") for each in first.issue.comments) == 2)
    assert (len(multica.issues), len(multica.runs), repo.pulls) == (1, 3, [pull])
    assert repo.tip(BRANCH) == tip and branches(repo.path) == [BRANCH, "main"] and not team.prompts()
    assert len(told(team, "Reading the cart")) == 1 and len(told(team, "A test message")) == 2


async def test_a_restart_leaves_the_agent_working_and_a_cancel_stops_it(team, multica, use):
    repo = team.add_repo(protected=["deploy"])
    use({"coder": "Builder"})
    del team.env["ANTHROPIC_API_KEY"]
    await team.start()
    team.dm("fix the typo in README.md in shop")
    first = await run_number(multica, 1)
    for number in range(30):
        first.issue.say(f"Step {number}.")
    await team.hear("the rest is in multica")
    await team.stop()
    assert first.status == "running"

    multica.fail("runs", "down")
    looks = multica.calls.count("comments")
    await team.start()
    await until(lambda: multica.calls.count("comments") > looks)
    team.dm("cancel T1")
    assert "cost unknown" in (await team.hear("T1 stopped")).text and first.status == "cancelled"
    assert len(multica.runs) == 1 and len(told(team, ": Step ")) == 10

    # What the agent pushes is searched like the bot's own work, also by a plain retry.
    team.dm("retry T1")
    second = await run_number(multica, 2)
    push_to(repo.path, BRANCH, {"deploy/prod.md": "x\n"}, start="main")
    second.issue.pulls.append(repo.add_pull(BRANCH, "Typo", "builder").url)
    second.finish("Fixed.")
    assert "deploy/prod.md" in (await team.hear("has pushed this already")).text
    team.dm("retry T1")
    await until(lambda: len(told(team, "has pushed this already")) == 2)
    assert (len(multica.issues), len(multica.runs)) == (1, 2)


async def test_a_first_use_with_gaps_gets_a_guide_and_the_doctor_sends_nothing(team, multica, use):
    team.add_repo(files={name: text for name, text in ONBOARDED.items() if name != INDEX}, octospec=True)
    use(dict.fromkeys(("planner", "coder", "reviewer", "qa", "auditor"), "Builder"))
    team.env["MULTICA_TOKEN"] = "mul_expired_0123456789"
    del team.env["ANTHROPIC_API_KEY"]
    multica.workspaces[-1]["repos"] = []
    team.write_config()

    checks = {each["name"]: each["status"] for each in (await team.cli("doctor", "--json")).json["checks"]}
    failed = [name for name, status in checks.items() if status == "fail"]
    assert failed == ["multica key", "shop: rule index for multica"]
    assert checks["shop: grants"] == checks["shop: commit rules"] == "ok"
    assert (
        checks["multica notify target"] == checks["shop: in multica's workspace"] == "warn"
        and not team.octo.sent
    )

    team.config["notify"] = {"coordination_group": f"thread:{team.octo.add_group(['u_ann'], with_bot=False)}"}
    await team.start()
    team.say(PLAIN_REQUEST)
    guide = (await team.result()).text
    assert "1. multica refused the key in MULTICA_TOKEN" in guide and "2. The repo has no rule index" in guide
    assert "3. My test message didn't reach" in guide and not multica.issues


async def test_a_reading_role_uses_the_requesters_key_and_is_woken_by_the_webhook(team, multica, use):
    team.add_repo()
    use({"auditor": "Thinker"}, poll_seconds=3600)
    multica.members["mul_anns_own_key"] = "ann"
    team.env |= {"MULTICA_TOKEN_U_ANN": "mul_anns_own_key", "MULTICA_WEBHOOK_SECRET": "whsec_0123456789"}
    del team.env["ANTHROPIC_API_KEY"]
    await team.start()
    team.say("explain how discounts work in shop")
    run = await run_number(multica, 1)
    await until(lambda: "read" in multica.calls)
    run.finish({"summary": "They round down. My key is mul_anns_own_key"}, usd=0.4)
    multica.comment(run.issue, "Thanks for looking at this")
    multica.runs[1].finish("You're welcome, Bob.")

    hook = f"{team.url}/webhooks/multica"
    assert (await multica.send_webhook(hook, "whsec_00", run.issue)).status_code == 401
    assert (await multica.send_webhook(hook, "whsec_0123456789", run.issue)).status_code == 200
    result = await team.result()
    assert "They round down. My key is [secret]" in result.text and "$0.40" in result.text
    assert run.issue.creator == "ann" and "change nothing" in run.prompt
    assert not told(team, "You're welcome")

    team.say("explain how totals work in shop")
    run = await run_number(multica, 3)
    await until(lambda: multica.calls[-1] == "comments")
    multica.issues.remove(run.issue)
    await multica.send_webhook(hook, "whsec_0123456789", run.issue)
    result = await team.result(2)
    assert "was deleted" in result.text and "api_url" not in result.text and "spending" not in result.text


async def test_an_agents_ci_edit_is_held_as_a_draft_until_it_is_approved(team, multica, use):
    repo = team.add_repo()
    use({"coder": "Builder"})
    team.model.default_replies["planner"] = plan(announced=CI_ANNOUNCED)
    await team.start()
    team.say(REQUEST)
    run = await run_number(multica, 1)
    push_to(repo.path, BRANCH, FIXED | TESTED | {".gitlab-ci.yml": "x: 1\n"}, start="main")
    pull = repo.add_pull(BRANCH, "Cap", "builder")
    run.finish(f"Opened {pull.url}")

    asked = await team.hear("needs an approver")
    assert ".gitlab-ci.yml" in asked.text and pull.draft
    team.say("approve T1")
    assert (await team.result()).text.startswith("✅") and not pull.draft


async def test_a_local_run_is_mirrored_for_free_and_an_outage_fails_no_run(team, multica, use):
    repo = team.add_repo()
    use({}, track=True)
    pull, _ = await team.open_pull(repo)
    [issue] = multica.issues
    await until(lambda: issue.status == "in_review")
    [note] = issue.comments
    assert note["content"].startswith("/note ") and pull.url in note["content"]
    assert issue.agent is None and not multica.runs and REQUEST in issue.description

    multica.fail("me", "down")
    team.model.script(answer("They round down."), role="auditor")
    team.say("explain how discounts work in shop")
    result = await team.result(2)
    assert result.text.startswith("✅") and "not mirrored in multica" in result.text

    # A run that is cancelled while it waits has no last step to update its mirror.
    team.model.script(plan(decision="ask", question="Which cap?"), role="planner")
    team.say("make discounts better in shop")
    await team.hear("Which cap?")
    team.say("cancel T3")
    await team.result(3)
    await team.stop()
    await team.start()
    await until(lambda: multica.issues[-1].status == "cancelled")
