"""Read-only work, the context that reaches the engine, and where results flow back to."""

import base64

from handlers.demo.model import answer
from handlers.demo.sample import CART, SAMPLE
from tests.repos import branches, push_to

TOKEN = "bf_" + "9c41e07ab3d2f865" * 2
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


async def test_a_persons_pull_request_is_reviewed_with_the_verifiers_findings(team):
    repo = team.add_repo(e2e="echo all fine")
    push_to(repo.path, "bobs", {CART: SAMPLE[CART].replace("- percent", "- min(percent, 50)")}, start="main")
    pull = repo.add_pull("bobs", "feat: cap discounts", "bob")
    line = 1 + SAMPLE[CART].partition("- percent")[0].count("\n")
    comments = [{"path": CART, "line": at, "text": f"Why 50, @eve? ({at})"} for at in (line, 900)]
    team.model.script(answer("It has no test.", report="Add one.", comments=comments), role="reviewer")
    team.model.script(answer("It caps them.", keep_private=True), role="reviewer")
    team.model.script(answer("All is well."), role="qa")
    await team.start()
    team.say(f"review {pull.url}")

    result = await team.result()
    assert "It has no test." in result.text and "unproven" in result.text
    assert "Verdict: unproven" in team.prompts("reviewer")[0] and "+    return" in team.prompts("reviewer")[0]
    assert b"Add one." in (await team.octo.wait_for(lambda each: each.file)).file[1]
    [review] = pull.reviews
    assert review.state == "COMMENTED" and f"on {pull.url}" in result.text
    assert [(each.path, each.line) for each in review.inline] == [(CART, line)]
    assert f"`{CART}:900`" in review.body and "@eve" not in review.body + review.inline[0].body
    team.say(f"review {pull.url} and tell only me")
    assert "posted" not in (await team.result(2)).text and len(pull.reviews) == 1

    team.say("run the e2e tests of shop")
    assert "`echo all fine` on" in (await team.result(3)).text
    assert [heard.role for heard in team.engine_calls] == ["reviewer", "reviewer", "qa"]
    assert branches(repo.path) == ["bobs", "main"] and not repo.comments(pull.number)


async def test_a_linked_issue_a_log_and_a_screenshot_reach_the_engine_and_the_rest_is_named(team):
    repo, thread = team.add_repo(), team.octo.add_thread("totals")
    issue = repo.add_issue("Totals are a cent short", "Seen with 999.")
    team.model.script(answer("It rounds down."), role="auditor")
    await team.start()
    for name, content, kind in [
        ("app.log", b"first line\n" + b"noise\n" * 100_000 + b"Traceback: the cause", 8),
        ("shot.png", base64.b64decode(PIXEL), 2),
        ("core.zip", b"PK\0\0", 8),
    ]:
        payload = {"type": kind, "name": name, "url": team.octo.add_file(name, content)}
        payload["mention"] = {"uids": [team.octo.bot_uid]}
        team.octo.say_payload("u_ann", payload, channel=thread, queue=False)
    team.say("recalled since", channel=thread, mention=False)
    team.say(f"the key is {TOKEN}", channel=thread, queue=False)
    team.say(f"find the root cause of {issue.url}, and of issue 99", channel=thread)

    result, [heard] = await team.result(), team.engine_calls
    assert all(
        words in heard.text for words in ("Seen with 999.", "first line", "Traceback: the cause", "image/png")
    )
    assert heard.text.count("noise") < 10_000
    assert all(name in result.text for name in ("core.zip", "app.log (the middle)", "shop#99"))
    assert "recalled since" not in heard.text and "Quote a message" in result.text
    assert "the key is [secret]" in heard.text


async def test_a_named_target_hears_the_result_only_where_asker_and_repo_are_allowed(team):
    allowed, closed = team.octo.add_group(["u_bob"]), team.octo.add_group(["u_bob"])
    not_his = team.octo.add_group(["u_eve"])
    team.config["access"]["groups"] += [allowed, closed, not_his]
    team.config["notify"] = {"coordination_group": f"thread:{closed}"}
    team.add_repo(access={"groups": [team.octo.group, allowed, not_his]})
    hidden = team.add_repo("vault", access={"users": ["u_bob"]}).add_issue("Layoffs", "CANARY")
    team.model.script(answer("It rounds down."), role="auditor")
    await team.start()
    targets = ", ".join(f"thread:{group}" for group in (allowed, closed, not_his, f"{allowed}____1"))
    team.say(f"audit the rounding in shop\nnotify-target: {targets}", uid="u_bob", quote=hidden.url)

    result = await team.result()
    await team.settle()
    told = [each.channel_id for each in team.octo.sent if "It rounds down." in each.text]
    assert sorted(told) == sorted([result.channel_id, allowed, "u_bob"])
    assert f"won't post to `thread:{closed}`, `thread:{not_his}`, `thread:{allowed}____1`" in result.text
    assert "CANARY" not in team.prompts("auditor")[0] and "I left out a link" in result.text
