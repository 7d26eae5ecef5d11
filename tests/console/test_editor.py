"""A loop from its first node to its run, with the real bot, in real Chromium."""

from playwright.async_api import expect

from handlers.demo.model import Step
from tests.browser import sign_in
from tests.console.editor import Editor, needs_bundle
from tests.team import PATIENCE

# Markup, so that it would show if output were not kept as text.
SUMMARY = "Checkout is <b>broken</b> for guests."


@needs_bundle
async def test_a_loop_is_drawn_tested_published_and_run_from_chat_through_its_review(team, browser):
    await team.start()
    editor = Editor(await browser.new_page(viewport={"width": 1360, "height": 960}), team.url)
    await sign_in(team, editor.page)
    await editor.page.goto(f"{team.url}/console/loops")
    page, button, field, node = editor.page, editor.button, editor.field, editor.node
    team.model.script(Step(SUMMARY, repeat=True), role=None)
    await field("Name of the new loop").fill("Sum up")
    await button("New loop").click()
    await expect(node("start")).to_contain_text("leads nowhere")
    await node("start").click()
    await button("+ Add an input").click()

    await editor.add("infer")
    await expect(field("Problems")).to_contain_text("prompt is empty")
    await field("Prompt").fill("Sum up: ")
    await editor.pick("Insert a value for Prompt", "inputs.text")
    await page.get_by_text("Advanced settings").click()
    await field("Temperature").fill("0")
    await field("Top k").fill("5")
    await field("Model").fill("claude-opus-4-7")
    await expect(field("Problems")).to_contain_text("claude-opus-4-7 does not take temperature")
    await editor.photograph("settings")
    await button("Reset Model").click()
    await field("Model").fill("claude-sonnet-4-5")
    await button("Reset Top k").click()

    await editor.add("review", "ArrowDown", "ArrowUp")
    await editor.pick("Insert a value for Message", "inference.text")
    await editor.add("return")
    await field("Source of Value").select_option("ref")
    await editor.pick("Pick a value for Value", "inference.text")
    await editor.add("fail")
    await field("Message").fill("Not good enough.")
    await expect(node("fail")).to_contain_text("unreachable")
    await node("review").locator("[data-handleid=rejected]").drag_to(node("fail").locator(".target"))
    await button("Arrange").click()

    # Bindings and edges follow a node to its new id.
    await node("inference").click()
    await field("Id").fill("summary")
    await field("Id").press("Enter")
    await expect(page.locator(".faulty")).to_have_count(0)

    await button("Test draft").click()
    await field("text").fill("Guests can't pay.")
    await button("Run test").click()
    await expect(field("summary")).to_contain_text(SUMMARY)
    await button("Approve").wait_for()
    await editor.photograph("test")
    await button("Approve").click()
    await expect(field("Test run")).to_contain_text("Succeeded")
    await expect(node("return")).to_contain_text(SUMMARY)
    (heard,) = team.model.requests
    assert heard.body["temperature"] == 0 and "top_k" not in heard.body
    assert "Sum up: Guests can't pay." in heard.text
    await expect(page.locator("#state")).to_have_text("Draft")

    await button("Save & enable").click()
    await expect(page.get_by_role("status")).to_contain_text("Version 1 is enabled")
    team.dm("/loops run sum-up The cart is empty after signing in.")
    await team.hear("approve T2")
    team.dm("/loops review T2 approve")
    await team.octo.wait_for(lambda each: each.text.startswith("✅") and "T2" in each.text, timeout=PATIENCE)
    assert "The cart is empty after signing in." in team.model.requests[1].text
    await page.goto(f"{team.url}/console/tasks/T2")
    await expect(page.locator("main")).to_contain_text(SUMMARY)
    assert not editor.trouble
