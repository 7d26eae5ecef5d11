"""The loop editor, in real Chromium."""

import os
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from handlers.demo.model import Step
from handlers.features.loops.console import BUNDLE
from tests.browser import sign_in
from tests.team import PATIENCE

# Markup, so that it would show if output were not kept as text.
SUMMARY = "Checkout is <b>broken</b> for guests."
expect.set_options(timeout=PATIENCE * 1000)


class Editor:
    def __init__(self, page):
        self.page = page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def node(self, name):
        return self.page.locator(f'.react-flow__node[data-id="{name}"]')

    async def add(self, letters, *keys):
        await self.page.get_by_role("tab", name="Edit").focus()
        await self.page.keyboard.press("n")
        await self.field("Kind of node").fill(letters)
        for key in (*keys, "Enter"):
            await self.page.keyboard.press(key)

    async def save(self):
        await self.button("Save draft").click()
        await expect(self.page.locator("#standing")).to_have_text("Draft saved")

    async def call(self, operation, **payload):
        token = await self.page.locator("meta[name=csrf-token]").get_attribute("content")
        address = self.page.url.split("/console/")[0] + f"/console/api/loops/{operation}"
        response = await self.page.request.post(address, data=payload, headers={"X-CSRF-Token": token})
        assert response.ok, await response.text()
        return await response.json()

    async def photograph(self, name):
        """For looking at, with SCREENSHOTS=folder."""
        for scheme in ("dark", "light") if (folder := os.environ.get("SCREENSHOTS")) else ():
            await self.page.emulate_media(color_scheme=scheme)
            await self.page.screenshot(path=Path(folder, f"{name}-{scheme}.png"))


@pytest.fixture
async def editor(team, browser):
    if not (BUNDLE / "editor.js").exists():
        pytest.skip("the editor is not built; install npm, then `pip install -e .` again")
    await team.start()
    page, trouble = await browser.new_page(viewport={"width": 1360, "height": 860}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
    page.on("request", lambda request: request.url.startswith(team.url) or trouble.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    await sign_in(team, page)
    await page.goto(f"{team.url}/console/loops")
    yield Editor(page)
    assert not trouble


async def test_a_loop_is_drawn_tested_published_and_run_from_chat_through_its_review(team, editor):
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
    await field("Insert a value for Prompt").select_option("inputs.text")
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
    await field("Insert a value for Message").select_option("inference.text")
    await editor.add("return")
    await field("Source of Value").select_option("ref")
    await field("Pick a value for Value").select_option("inference.text")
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
    (heard,) = team.model.heard
    assert heard.body["temperature"] == 0 and "top_k" not in heard.body
    assert "Sum up: Guests can't pay." in heard.text
    assert (await editor.call("read", slug="sum-up"))["state"] == "draft"

    await button("Save & enable").click()
    await expect(page.get_by_role("status")).to_contain_text("Version 1 is enabled")
    team.dm("/loops run sum-up The cart is empty after signing in.")
    await team.hear("approve T2")
    team.dm("/loops review T2 approve")
    await team.octo.wait_for(lambda each: each.text.startswith("✅") and "T2" in each.text, timeout=PATIENCE)
    assert "The cart is empty after signing in." in team.model.heard[1].text
    assert (await editor.call("output", run="T2"))["text"] == SUMMARY
    await page.goto(f"{team.url}/console/tasks/T2")
    await expect(page.locator("main")).to_contain_text(SUMMARY)


async def test_no_edit_is_lost_to_undo_a_reload_a_rival_save_or_a_restore(team, editor):
    page, button, field, node = editor.page, editor.button, editor.field, editor.node

    async def saved():
        loop = await editor.call("read", slug="release-notes")
        return loop, {each["id"]: each for each in loop["definition"]["nodes"]}

    await button("Use Release notes").click()
    await button("Save & enable").click()
    await expect(page.get_by_role("status")).to_contain_text("Version 1 is enabled")
    loop, first = await saved()

    await node("draft").click()
    await page.keyboard.press("Control+d")
    await expect(node("draft_2")).to_contain_text("leads nowhere")
    await button("Save & enable").click()
    await expect(page.get_by_role("alert")).to_contain_text("not valid")
    await button("Undo").click()
    await expect(node("draft_2")).to_have_count(0)
    await button("Redo").click()
    await node("draft_2").click()
    await page.keyboard.press("Delete")
    await expect(node("draft_2")).to_have_count(0)

    await node("notes").hover()
    await page.mouse.down()
    await page.mouse.move(480, 720, steps=4)
    await page.mouse.up()
    await node("draft").click()
    await field("Label").fill("Mine")

    first["draft"]["label"], first["rounds"]["maxIterations"] = "Theirs", 5
    await editor.call("edit", slug="release-notes", expectedRevision=2, definition=loop["definition"])
    await page.reload()
    await button("Save draft").click()
    await expect(page.get_by_role("alert")).to_contain_text("Someone else saved")
    await button("Merge both").click()
    await expect(page.get_by_role("status")).to_contain_text(re.compile("nodes.draft.label.*Theirs: Theirs"))
    await editor.save()
    _, merged = await saved()
    assert (merged["draft"]["label"], merged["rounds"]["maxIterations"]) == ("Mine", 5)
    assert merged["notes"]["position"] != first["notes"]["position"]

    await page.get_by_role("tab", name="Versions").click()
    await expect(field("Versions")).to_contain_text("+ maxIterations: 5")
    await editor.photograph("versions")
    await button("Restore version 1").click()
    await expect(field("Versions")).to_contain_text("They are the same")
    await expect(node("draft")).to_contain_text("Draft the notes")
    await button("Undo").click()
    await expect(node("draft")).to_contain_text("Mine")
    await button("Redo").click()

    await page.goto(f"{team.url}/console/loops")
    await editor.photograph("list")
    for move, state in (("Disable", "disabled"), ("Enable", "enabled"), ("Archive", "archived")):
        await button(move).click()
        await expect(button(move)).to_have_count(0)
        assert (await saved())[0]["state"] == state
    await page.get_by_role("link", name="Archived loops").click()
    await button("Recover").click()
    await expect(page.locator(".loop")).to_contain_text("Disabled")
