import base64

from playwright.async_api import expect

from tests.browser import sign_in, sign_in_link
from tests.console.records import png
from tests.scripts import DONE, FIX, REQUEST, TEST, UNDERSTOOD, costing, plan
from tests.team import until


async def test_a_task_is_asked_for_approved_watched_and_merged(team, browser):
    repo = team.add_repo(reviewers=[{"octo": "u_bob"}])
    team.config["listen"]["public_url"] = "http://bot.example"
    drafts = [plan(f"Cap at {cap}%.", design="One min().", comprehension=UNDERSTOOD) for cap in (40, 50)]
    team.model.script(*drafts, role="planner")
    team.model.script(FIX, TEST, costing(0.4, DONE))
    await team.start()
    team.octo.friends.add("u_eve")
    picture = {"name": "cart.png", "mimeType": "image/png", "buffer": png("ff0000")}
    async with await browser.new_page() as page:
        await sign_in(team, page, "u_eve", team.octo.group)
        await page.get_by_label("What should be done?").fill(f"P0: {REQUEST}")
        await page.get_by_label("Attach a picture").set_input_files(picture)
        await page.get_by_role("button", name="Start").click()
        await page.wait_for_url("**/T1")
    await team.hear("http://bot.example/console/tasks/T1")
    thread = (await team.hear("revision 1")).channel_id
    assert (
        thread.startswith(team.octo.group)
        and (await team.hear("In the console, Eve asked")).channel_id == thread
    )
    (posted,) = await until(lambda: [each for each in team.octo.sent if each.payload["type"] == 2])
    assert (posted.channel_id, posted.file[1], posted.payload["width"]) == (thread, picture["buffer"], 320)
    assert base64.b64encode(picture["buffer"]).decode() in str(team.model.requests[-1].body)

    page, errors = await browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    await sign_in(team, page, "u_bob", team.octo.group)
    await page.locator("#needs").get_by_role("link", name="T1").click()
    await expect(page.locator("#state")).to_contain_text("Cap at 40%.")

    # The plan is redrafted between two of the page's looks, and must not change under the reader.
    await page.route("**/T1", lambda route: route.fulfill(status=204))
    team.say("reject, it should be 50", uid="u_bob", channel=thread)
    await team.hear("revision 2")
    await page.unroute_all(behavior="wait")
    await expect(page.get_by_text("There is a newer revision")).to_be_visible()
    await expect(page.locator("#state")).to_contain_text("Cap at 40%.")
    await page.get_by_role("link", name="Read it").click()
    await expect(page.locator("#state")).to_contain_text("Cap at 50%.")
    await page.get_by_role("button", name="Approve").click()

    # From here on the page keeps itself current.
    await expect(page.locator("#heading")).to_contain_text("Succeeded")
    await expect(page.get_by_role("link", name="Pull request")).to_have_attribute(
        "href", (await team.task())["pr_url"]
    )
    await expect(page.locator("#diff")).to_contain_text("min(percent, 50)")
    await expect(page.locator("#checks")).to_contain_text("test_cap")
    await expect(page.locator("#checks")).to_contain_text("Ran 3 tests")
    await expect(page.locator("#cost")).to_contain_text("Coder$0.4")
    assert len(repo.pulls) == 1 and await page.evaluate("document.documentElement.scrollWidth") == 390

    # As one event, since news of CI can replace the button between the mouse's press and its release.
    await page.get_by_role("button", name="Merge").first.dispatch_event("click")
    await expect(page.get_by_role("link", name="Pull request")).to_contain_text("Merged")
    assert (await team.hear("In the console, Bob asked to merge T1.")).channel_id == thread

    await page.get_by_role("link", name="Doctor").click()
    await page.get_by_role("button", name="Run the checks").click()
    await expect(page.locator("main")).to_contain_text("Operators see the details")
    assert "config.yaml" not in await page.content()

    printed = (await team.cli("console")).out.strip()
    await page.goto(printed.replace("http://bot.example", team.url))
    await page.get_by_role("button", name="Sign in").click()
    await page.get_by_role("link", name="Doctor").click()
    await page.get_by_role("button", name="Run the checks").click()
    await expect(page.locator("main")).to_contain_text("config.yaml")
    assert not errors

    team.dm("console", "u_eve")
    assert (await team.hear("Ask in the group")).channel_id == "u_eve"

    token = (await sign_in_link(team)).rpartition("=")[2].encode()
    assert not any(token in file.read_bytes() for file in [team.log, *team.data.glob("octo-code.db*")])
