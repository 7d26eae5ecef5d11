"""The pages in Chromium, over records that the tests write."""

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.browser import accessibility_faults, shared_browser  # noqa: F401
from tests.console.desk import open_desk
from tests.team import PATIENCE

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=PATIENCE * 1000)


@pytest_asyncio.fixture(loop_scope="module")
async def desk(tmp_path, shared_browser):  # noqa: F811
    async with open_desk(tmp_path, shared_browser) as desk:
        yield desk


async def test_the_language_is_the_browsers_until_it_is_switched(desk):
    page = await desk.visit("u_ann", "spend?days=7", locale="zh-TW")
    await expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    await page.get_by_role("link", name="English").click()
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert page.url.endswith("/console/spend?days=7")
    await page.get_by_role("link", name="Tasks").click()
    await expect(page.locator("html")).to_have_attribute("lang", "en")
    assert await accessibility_faults(page) == []
