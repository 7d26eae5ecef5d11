"""The loop editor's page, as a test works it."""

import contextlib
import os
from pathlib import Path

import pytest
from playwright.async_api import expect

from handlers.features.loops.console import BUNDLE

needs_bundle = pytest.mark.skipif(
    not (BUNDLE / "editor.js").exists(),
    reason="the editor is not built; install npm, then `pip install -e .` again",
)


async def photograph(page, name):
    """For looking at, with SCREENSHOTS=folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        await page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


class Editor:
    def __init__(self, page, url):
        """`trouble` collects script errors, breaches of the page's policy, and requests to other hosts."""
        self.page, self.trouble = page, []
        self.alert, self.status = page.get_by_role("alert"), page.get_by_role("status")
        page.on("pageerror", lambda error: self.trouble.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and self.trouble.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or self.trouble.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def node(self, name):
        return self.page.locator(f'.react-flow__node[data-id="{name}"]')

    async def press(self, name, key):
        """A new node is hidden until it has been measured, and can't take the focus before."""
        await expect(self.node(name)).to_be_visible()
        await self.node(name).press(key)

    async def open(self, name):
        """By keyboard, which also reaches a node that is out of view."""
        await self.press(name, "Enter")
        await expect(self.page.locator("#edit :focus")).to_be_visible()

    async def tab(self, name):
        await self.page.get_by_role("tab", name=name).click()

    async def choose(self, letters, *keys):
        await self.page.locator("dialog[open] input").fill(letters)
        for key in (*keys, "Enter"):
            await self.page.keyboard.press(key)

    async def add(self, letters, *keys):
        await self.page.locator("#add").press("n")
        await self.choose(letters, *keys)

    async def pick(self, button, path):
        await self.button(button).click()
        await self.choose(path)

    async def rename(self, name, to):
        await self.open(name)
        await self.field("Id").fill(to)
        await self.field("Id").press("Enter")

    async def click(self, name):
        """Press a button, and wait until the bot has answered what that asks of it."""
        await self.button(name).click()
        await expect(self.page.locator(".bar")).not_to_have_attribute("aria-busy", "true")

    async def save(self):
        await self.click("Save draft")
        await expect(self.page.locator("#standing")).to_have_text("Draft saved")

    @contextlib.asynccontextmanager
    async def losing_replies(self, operation):
        """The bot carries the operation out, and the page never hears of it."""

        async def lose(route):
            await route.fetch()
            await route.abort()

        await self.page.route(f"**/api/loops/{operation}", lose)
        yield
        await self.page.unroute(f"**/api/loops/{operation}", lose)

    async def photograph(self, name):
        await photograph(self.page, name)
