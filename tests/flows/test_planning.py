"""Tiers, roles, the human gate and the independent review."""

from handlers.demo.model import Step, answer, bash, reviewed
from tests.repos import branches, changed
from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, UNDERSTOOD, Hold, costing, feature, plan
from tests.team import until

WRITING = {"Edit", "Write"}


def roles(team):
    """One entry for each engine process."""
    sessions = {heard.headers["x-claude-code-session-id"]: heard.role for heard in team.engine_calls}
    return list(sessions.values())


async def test_a_trivial_change_takes_one_engine_call(team):
    repo = team.add_repo()
    team.model.script(bash("sed -i s/Prices/Amounts/ README.md"), answer("Fixed.", type="docs"))
    await team.start()
    team.say("fix the typo in the README of shop")

    assert "As docs, it needs no proof" in (await team.result()).text
    assert roles(team) == ["coder"] and len(team.prompts()) == 2 and "trivial change" in repo.pulls[0].body


async def test_a_trivial_request_whose_diff_is_not_goes_back_to_planning(team):
    team.add_repo()
    team.model.script(*HONEST)
    await team.start()
    team.say("update the README of shop")

    assert "1 test fails without the change" in (await team.result()).text
    assert roles(team) == ["coder", "planner", "reviewer"] and "Work has begun" in team.prompts("planner")[0]


async def test_a_full_change_is_rejected_redrafted_restarted_and_approved(team):
    repo = team.add_repo(reviewers=[{"octo": "u_bob"}])
    team.config["limits"] |= {"runs": 1}
    team.config["agents"] |= {"planner": {"model": "haiku", "prompt": "Plan in plain words."}}
    team.model.script(
        plan("Cap at 40%.", design="A constant."),
        plan("Cap at 40%.", design="A constant.", comprehension=UNDERSTOOD),
        plan("Cap at 50%.", design="One min().", comprehension=UNDERSTOOD),
        role="planner",
    )
    await team.start()
    team.say(f"P0: {REQUEST}", uid="u_eve")
    first = await team.hear("revision 1")
    thread = first.channel_id
    assert "Staff vouchers" in first.text and "80% off 1000 gives 500" in first.text
    assert "did not answer the three comprehension questions" in team.prompts("planner")[1]

    team.say("approve", uid="u_eve", channel=thread)
    await team.hear("takes an approver")
    team.say("reject", uid="u_bob", channel=thread)
    await team.hear("Say what is wrong")
    team.say("reject, it should be 50", uid="u_bob", channel=thread)
    assert "One min()." in (await team.hear("revision 2")).text
    assert "Bob rejected the plan:\n<request>\nit should be 50" in team.prompts("planner")[-1]

    await team.crash()
    await team.start()
    team.say("approve", uid="u_bob", channel=thread, quote=first)
    await team.hear("earlier revision")
    team.model.script(answer("Nothing.", type="docs"), when="typo")
    team.dm("fix the typo in shop")
    assert "T2" in (await team.result()).text and branches(repo.path) == ["main"]

    team.model.script(*HONEST)
    team.dm("approve", uid="u_bob")
    team.dm("approve", uid="u_bob")
    assert (await team.result(2)).text.startswith("✅ @Eve T1")
    body = repo.pulls[0].body
    assert "revision 2 approved by `u_bob`" in body and all(text in body for text in UNDERSTOOD.values())
    assert roles(team) == ["planner"] * 3 + ["coder", "coder", "reviewer"]
    planner = team.engine_calls[0]
    assert "haiku" in planner.body["model"] and "Plan in plain words." in planner.text
    assert {heard.role for heard in team.engine_calls if heard.tools & WRITING} == {"coder"}


async def test_a_card_offers_buttons_whose_clicks_take_an_approver_too(team):
    team.add_repo()
    team.octo.cards = True
    team.model.script(plan(risk="load_bearing", comprehension=UNDERSTOOD), role="planner")
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)
    card = await team.hear("revision 1")
    await team.settle()  # The bot knows its card by the id in Octo's answer.
    approve = card.buttons[0]

    team.octo.click("u_eve", card, approve)
    await team.hear("takes an approver")
    team.octo.click("u_ann", card, approve)
    assert (await team.result()).text.startswith("✅")
    await until(lambda: not card.buttons)


async def test_a_reviewers_finding_goes_back_to_the_coder(team):
    repo = team.add_repo()
    team.model.script(costing(0.1, plan(out_of_scope=["The README"])), role="planner")
    team.model.script(
        bash("echo x >> README.md"), *HONEST, bash("git show HEAD~:README.md > README.md"), DONE
    )
    objection = reviewed("No.", "fix", findings=[{"where": "README.md:4", "what": "This is out of scope."}])
    team.model.script(bash("touch pwned"), costing(0.2, objection), role="reviewer")
    await team.start()
    team.say(REQUEST)

    assert (await team.result()).text.startswith("✅")
    asked = team.prompts("reviewer")[1]
    assert all(part in asked for part in ("Out of scope: The README", "+++ b/README.md", "1. 80% off 1000"))
    assert "Read-only file system" in asked and "Discounts stop at 50%.\n<" not in asked
    assert "README.md:4: This is out of scope." in team.prompts()[-1]
    assert roles(team) == ["planner", "coder", "reviewer", "reviewer"]
    assert "README.md" not in changed(repo.path, repo.pulls[0].head)
    assert "planner $0.10" in repo.pulls[0].body and "reviewer $0.21" in repo.pulls[0].body


async def test_a_helper_that_is_never_wired_in_does_not_pass_a_lazy_reviewer(team):
    repo = team.add_repo()
    team.model.script(feature("limits"), bash("sed -i '/SEVEN/d' shop/limits.py"), *[DONE] * 4)
    await team.start()
    team.say(REQUEST)

    assert "Only tests use `value`" in (await team.result()).text and repo.pulls[0].draft
    assert "Nothing but tests refers to `value`" in team.prompts("reviewer")[0]


async def test_a_mention_during_the_run_steers_it_into_the_same_result(team):
    repo, hold = team.add_repo(), Hold()
    team.model.script(FIX, TEST, hold.at(DONE), feature("extra"), DONE)
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    team.say("don't forget the extra module", channel=team.octo.threads[0].channel_id)
    await team.hear("T1 takes that into account")
    hold.release()

    await team.result()
    await team.settle()
    assert len(team.results) == 1 and "shop/extra.py" in changed(repo.path, repo.pulls[0].head)
    assert "the extra module" in team.prompts("planner")[-1] and "the extra module" in team.prompts()[-1]


async def test_a_request_for_two_repos_becomes_two_linked_full_tasks(team):
    team.add_repo("octo-server")
    team.add_repo("octo-web")
    team.model.default_replies["coder"] = answer("Nothing.")
    await team.start()
    team.say("add a last_seen field in octo-server and octo-web")

    await team.result(2)
    assert [thread.name[:2] for thread in team.octo.threads] == ["T1", "T2"]
    assert "T1 · octo-server" in (await team.hear("Goes with T2 (octo-web)")).text
    assert all(
        "This is a full change" in each and "several repos" in each for each in team.prompts("planner")
    )


async def test_an_answer_that_is_no_plan_or_no_verdict_lets_nothing_through(team):
    repo = team.add_repo()
    team.config["agents"] |= {"reviewer": {"turns": 6}}
    invented = {
        "path": "README.md",
        "test": "shop",
        "quote": "Prices are in cents.",
        "why": "",
        "proposal": "",
    }
    team.model.script(*[plan("No.", decision="hole", hole=invented)] * 2, role="planner")
    await team.start()
    team.dm(REQUEST)
    assert "no usable plan" in (await team.result()).text and not team.prompts()

    # Five answers that don't fit the schema, and then prose.
    team.model.script(*[answer("Cap it.")] * 5, *[Step("I would cap it.")] * 2, role="planner")
    team.dm("retry")
    assert "no usable answer as the planner" in (await team.result(2)).text and not team.prompts()

    team.model.script(*HONEST)
    team.model.script(*[answer("This must not be merged.", verdict="fix")] * 5, role="reviewer")
    team.dm("retry")
    told = (await team.result(3)).text
    assert told.startswith("❌") and "it was not reviewed" in told and "This must not be merged." in told
    assert repo.pulls[0].draft and "not reviewed" in repo.pulls[0].body

    team.model.script(*[costing(0, bash("true"))] * 6, role="reviewer")
    team.dm("retry")
    told = (await team.result(4)).text
    assert "it was not reviewed" in told and "all 6 of its turns" in told and repo.pulls[0].draft

    team.dm("retry")
    assert (await team.result(5)).text.startswith("✅") and not repo.pulls[0].draft


async def test_words_that_only_sound_like_a_command_steer_and_decide_nothing(team):
    repo, hold = team.add_repo(), Hold()
    team.model.default_replies["planner"] = plan(comprehension=UNDERSTOOD, risk="load_bearing")
    team.model.script(hold.at(FIX), TEST, DONE, DONE)
    await team.start()
    team.say(REQUEST)
    thread = (await team.hear("revision 1")).channel_id

    team.say("LGTM, but keep staff vouchers at 100%", channel=thread)
    await team.hear("revision 2")
    assert "keep staff vouchers" in team.prompts("planner")[-1] and not team.prompts()
    team.say("approve", channel=thread)
    await hold.wait()
    team.say("stop, use the existing helper instead", channel=thread)
    await team.hear("T1 is not cancelled")
    hold.release()
    await until(lambda: "use the existing helper" in team.prompts("planner")[-1])
    assert not repo.pulls and not team.results


async def test_no_word_or_label_skips_the_planner_and_a_follow_up_that_did_nothing_says_so(team):
    repo = team.add_repo()
    team.model.script(plan(risk="load_bearing", comprehension=UNDERSTOOD), role="planner")
    team.model.script(*HONEST)
    await team.start()
    team.dm("reformat discounts in shop so that anything over 50% is stored as 50%")
    await team.hear("needs an approver")
    team.dm("approve T1")
    assert "1 test fails without the change" in (await team.result()).text
    title = repo.pulls[0].title

    team.model.script(plan("It is a draft."), role="planner")
    team.model.script(answer("I can't.", subject="mark as draft"))
    team.dm("T1: mark it as draft")
    told = (await team.result(2)).text
    assert told.startswith("❌") and "I did nothing" in told and len(team.prompts("reviewer")) == 1
    assert repo.pulls[0].title == title and "It is a draft." not in repo.pulls[0].body

    team.model.script(plan("Cap at 70%.", risk="load_bearing", comprehension=UNDERSTOOD), role="planner")
    team.dm("T1: change the cap to 70% [trivial]")
    assert "needs an approver" in (await team.hear("Cap at 70%.")).text
