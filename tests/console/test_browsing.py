"""The pages in Chromium, over records that the tests write."""

import base64
import re

import aiohttp
import pytest
import pytest_asyncio
from playwright.async_api import expect
from sqlalchemy import select

from bot.change.conversation import Conversation
from bot.domain.demonstration import Shown
from bot.store.tables import ForgeAction, Instruction, KeyValue, Pull, Run, TaskPicture
from bot.store.tasks import cancel_task
from bot.store.waits import answer_wait, open_wait
from tests.browser import accessibility_faults, shared_browser  # noqa: F401
from tests.console import records
from tests.console.desk import open_desk, person
from tests.console.records import COMMIT, DIFF, LATER
from tests.team import PATIENCE

pytestmark = pytest.mark.asyncio(loop_scope="module")
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 720}
PASTE = """box => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["x"], "pasted.png", {type: "image/png"}));
    box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""
SHOWN = [
    Shown(kind="page", command="make serve", url="http://localhost:8000/cart", before=1, after=2),
    Shown(kind="output", command="shop total", difference="-Total: 10\n+Total: $10"),
    Shown(kind="timing", command="shop total", seconds_before=[2, 2.1, 2.4], seconds_after=[0.4, 0.5, 0.6]),
]


@pytest_asyncio.fixture(loop_scope="module")
async def desk(tmp_path):
    async with open_desk(tmp_path) as desk:
        yield desk


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def tab(shared_browser):  # noqa: F811
    """One for all the tests, because opening it costs more than most of them."""
    tab = await shared_browser.new_page()
    tab.set_default_timeout(PATIENCE * 1000)
    return tab


@pytest_asyncio.fixture(loop_scope="module")
async def page(tab, desk):
    await set_up(tab)
    yield tab
    await tab.unroute_all(behavior="wait")
    await tab.goto("about:blank")
    await tab.context.set_offline(False)
    await tab.context.clear_cookies()


async def set_up(page, languages="en-US,en;q=0.9", size=LAPTOP, colours="light"):
    await page.set_extra_http_headers({"Accept-Language": languages})
    await page.set_viewport_size(size)
    await page.emulate_media(color_scheme=colours)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def titles(page, part, *expected):
    await expect(page.locator(f"#{part} .entry strong")).to_have_text(list(expected))


async def click_twice(page, name):
    """As on a slow line: the bot gets both forms, and the browser sees only the second answer."""
    sent = []

    async def twice(route):
        request = route.request
        if request.method != "POST" or sent:
            return await route.fallback()
        sent.append(request)
        jar = await page.context.cookies()
        headers = {"content-type": request.headers["content-type"]}
        headers["cookie"] = "; ".join(f"{each['name']}={each['value']}" for each in jar)
        async with aiohttp.request(
            "POST", request.url, data=request.post_data_buffer, headers=headers, allow_redirects=False
        ) as first:
            assert first.status == 303
        return await route.fallback()

    await page.route("**/console/**", twice)
    await button(page, name).evaluate("button => { button.click(); button.click(); }")


async def test_the_language_is_the_browsers_until_it_is_switched(desk, page):
    with desk.db.write() as session:
        records.fail(desk, session, desk.add_run(session))
    await set_up(page, "fr, en;q=0.5, zh-TW;q=0.8")
    await desk.open(page, "u_ann", "tasks/T1")
    await expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    await expect(page.locator("#timeline")).to_contain_text("已停止：未通过检查")
    await page.get_by_label("费用上限").fill("十")
    await button(page, "重试").click()
    await expect(page.locator("#notice")).to_contain_text("请把上限写成美元数额")

    await page.get_by_role("link", name="English").click()
    await expect(page.locator("#failure")).to_contain_text("Failed its checks")
    await page.get_by_role("link", name="Tasks").click()
    await expect(page.locator("html")).to_have_attribute("lang", "en")


async def test_checks_belong_to_the_commit_whose_diff_is_shown(desk, page):
    with desk.db.write() as session:
        first = records.deliver(desk, session, desk.add_run(session))
    await desk.open(page, "u_bob", "tasks/T1")
    await expect(page.locator("#checks .badge")).to_have_text("Proven")
    await expect(button(page, "Merge a1b2c3d")).to_be_visible()

    with desk.db.write() as session:
        follow_up = records.add_to(session, session.get(Run, first.id), "follow-up", text="Round up too")
        records.commit(session, follow_up, LATER, DIFF + records.new_file("shop/round.py", ["import math"]))
        cancel_task(session, desk.worker.config, 1, "Eve")
    await expect(page.locator("#diff")).to_contain_text("shop/round.py")
    await expect(page.locator("#checks .badge")).to_have_text("Not checked")
    await expect(page.locator("#checks")).to_contain_text("The pull request holds a1b2c3d")
    await expect(page.locator("#heading")).not_to_contain_text("Proven")
    await expect(page.get_by_role("button", name="Merge")).to_have_count(0)
    await expect(page.locator("#timeline")).to_contain_text("Eve cancelled it.")


async def test_a_double_click_acts_once_and_sign_in_keeps_the_filter(desk, page):
    with desk.db.write() as session:
        records.wait_with_plan(desk, session, desk.add_run(session))
        records.fail(desk, session, desk.add_run(session, "Round prices"))
    await page.goto(desk.url("tasks?status=waiting&q=cap"))
    await page.goto(desk.url(f"sign-in?token={desk.link(person('u_bob'))}"))
    await click_twice(page, "Sign in")
    await titles(page, "all", "Cap discounts")
    await expect(page.get_by_label("Status")).to_have_value("waiting")

    await page.goto(desk.url("tasks/T1"))
    await click_twice(page, "Approve")
    await expect(page.locator("#timeline")).to_contain_text("Bob approved revision 1 of the plan.")
    await expect(page.locator("#notice")).to_be_hidden()
    await page.goto(desk.url("tasks/T2"))
    await click_twice(page, "Retry")
    await expect(page.locator("#runs .run")).to_have_count(2)
    await expect(page.locator("#notice")).to_be_hidden()
    assert len(desk.runs()) == 3 and len(desk.told("console:")) == 2
    with desk.db.read() as session:
        assert len(session.scalars(select(KeyValue).where(KeyValue.name.contains("-session:"))).all()) == 1


async def test_what_people_said_and_decided_is_in_the_timeline_and_the_thread(desk, page):
    with desk.db.write() as session:
        records.wait_with_question(desk, session, desk.add_run(session))
    await desk.open(page, "u_bob", "tasks/T1")
    timeline = page.locator("#timeline")
    await page.get_by_label("Your answer").fill("50, as in __init__.py")
    await page.keyboard.press("Control+Enter")
    await expect(timeline).to_contain_text(
        re.compile(r"40% or 50%\?.*Bob answered:\s*50, as in __init__", re.S)
    )

    # What is being typed outlasts the page's updates, even one that takes its box away.
    await page.get_by_label("Tell the bot more").fill("Leave the API alone")
    with desk.db.write() as session:
        records.wait_with_question(desk, session, session.get(Run, 1), "Coupons too?")
    await expect(page.get_by_label("Tell the bot more")).to_have_count(0)
    with desk.db.write() as session:
        answer_wait(session, session.get(Run, 1), open_wait(session, 1), "answered", "u_eve")
    await expect(page.get_by_label("Tell the bot more")).to_have_value("Leave the API alone")
    with desk.db.write() as session:
        records.wait_with_plan(desk, session, session.get(Run, 1))
    await page.get_by_label("What is wrong").fill("It ignores coupons")
    await button(page, "Reject").click()
    await expect(timeline).to_contain_text("Bob rejected the plan: It ignores coupons")
    await button(page, "Send").click()
    await expect(timeline).to_contain_text("Bob added: Leave the API alone")
    await expect(page.get_by_label("Tell the bot more")).to_be_empty()
    assert desk.told("console:") == [
        ("dm:u_eve", "🖥️ In the console, Bob answered the question of T1:\n50, as in __init__.py"),
        ("dm:u_eve", "🖥️ In the console, Bob rejected T1:\nIt ignores coupons"),
        ("dm:u_eve", "🖥️ In the console, Bob added to T1:\nLeave the API alone"),
    ]

    with desk.db.write() as session:
        run = records.deliver(desk, session, session.get(Run, 1))
        records.add_to(session, run, "rework", text="kim on shop/cart.py:5:\nName the 50", source="review")
    await expect(timeline).to_contain_text(re.compile("Rework 1.*A review asked.*Name the 50", re.S))
    assert "u_" not in await page.locator("main").inner_text()


async def test_a_failure_comes_first_and_each_retry_keeps_its_own_result_and_cost(desk, page):
    red = records.gate(2, "See https://ci.example/7\nmake: *** [check] Error 2", command="make check")
    with desk.db.write() as session:
        records.spend(session, records.fail(desk, session, desk.add_run(session), red), 1.25)
    await desk.open(page, "u_bob", "tasks/T1")
    first = page.locator(".columns .card").first
    await expect(first).to_contain_text("make check fails on a1b2c3d")
    await expect(first.locator("pre")).to_contain_text("Error 2")
    await expect(first).not_to_contain_text("```")
    await expect(page.locator("#checks .count")).to_have_text(["Failed with exit status 2", "4 passed"])
    await expect(page.get_by_role("link", name="Pull request")).to_contain_text("Draft")

    await page.get_by_label("Hint").fill("Use min()")
    await page.get_by_label("Limit").fill("$1000")
    await button(page, "Retry").click()
    await expect(page.locator("#notice")).to_contain_text("up to $25")
    await expect(page.get_by_label("Hint")).to_have_value("Use min()")
    await page.get_by_label("Limit").fill("$10")
    await button(page, "Retry").click()
    await expect(page.locator("#timeline")).to_contain_text("Bob asked: Use min()")
    await expect(page.locator("#notice")).to_be_hidden()
    assert page.url == desk.url("tasks/T1") and desk.runs()[1].cap == 10

    with desk.db.write() as session:
        retry, said = session.get(Run, 2), "See https://docs.example/cap and [this](javascript:alert(1))."
        records.spend(session, records.deliver(desk, session, retry, records.proven(LATER), summary=said), 2)
    await expect(page.locator("#state a")).to_have_attribute("href", "https://docs.example/cap")
    await expect(page.locator("#run-1")).to_contain_text(re.compile(r"Eve.*Failed its checks.*\$1.25", re.S))
    await expect(page.locator("#run-2")).to_contain_text(re.compile(r"Retry · Bob.*Succeeded.*\$2", re.S))
    await page.locator("#run-1 > summary").click()
    await expect(page.locator("#run-1 .fold pre").first).to_contain_text("Error 2")

    await page.get_by_role("link", name="Tasks").click()
    await expect(page.locator("#all .entry")).to_contain_text(re.compile(r"shop · Eve.*\$3.25", re.S))
    await page.get_by_role("link", name="Spend").click()
    await expect(page.locator(".figures strong").first).to_have_text("$2")
    with desk.db.write() as session:
        session.get(Pull, 1).state = "merged"
    await desk.open(page, "u_ann", "spend")
    await expect(page.locator("#by-person tbody tr")).to_have_text(["Bob$200", "Eve$1.2511 (100%)"])


async def test_a_page_that_has_lost_the_bot_says_so_and_keeps_what_was_typed(desk, page):
    with desk.db.write() as session:
        records.work(session, desk.add_run(session))
    await desk.open(page, "u_eve", "tasks/T1")
    await page.route("**/tasks/T1", lambda route: route.abort("connectionrefused"))
    await expect(page.locator("#lost")).to_be_visible()
    await page.get_by_label("Tell the bot more").fill("Round up too")
    await button(page, "Send").click()
    await expect(page.locator("#notice")).to_contain_text("may not have been done")

    await page.unroute_all(behavior="wait")
    await expect(page.locator("#lost")).to_be_hidden()
    await button(page, "Send").click()
    await expect(page.locator("#timeline")).to_contain_text("Eve added: Round up too")
    await page.context.set_offline(True)
    await expect(page.locator("#lost")).to_be_visible()


@pytest.mark.parametrize("path", ["tasks/T1", "tasks"])
async def test_what_is_typed_and_attached_while_a_form_is_sent_stays(desk, page, path):
    with desk.db.write() as session:
        records.work(session, desk.add_run(session))
    await desk.open(page, "u_eve", path)
    form = page.locator("form.compose")
    box = form.locator("textarea")

    async def type_on(route):
        if route.request.method == "POST":
            await box.fill("Round up too. And down")
            await box.evaluate(PASTE)
        await route.fallback()

    await page.route(f"**/{path}", type_on)
    await box.fill("Round up too.")
    await box.press("Control+Enter")
    await expect(page.locator("#running" if path == "tasks" else "#timeline")).to_contain_text("Round up too")
    await expect(box).to_have_value("And down")
    await expect(form.locator(".attached span")).to_have_text("pasted.png")


async def test_the_diff_is_shown_file_by_file_with_the_lines_that_a_proving_test_ran(desk, page):
    readme = records.new_file("README.md", [f"Line {number}" for number in range(3000)])
    diff = readme + DIFF + records.new_file("shop/unused.py", ["LIMIT = 50"])
    checked = records.proven(executed={"shop/cart.py": [3, 5], "shop/unused.py": []})
    with desk.db.write() as session:
        records.deliver(desk, session, desk.add_run(session), checked, diff=diff)
    await desk.open(page, "u_eve", "tasks/T1")
    files = page.locator("#diff .file")
    await expect(files.locator("summary")).to_contain_text(
        ["ran 2 changed lines", "No proving test ran", "test_cart.py +3 −0 Not measured", "README.md +3000"]
    )
    await expect(files.locator(".added:has(.ran)")).to_contain_text(["if percent < 0", "min(percent, 50)"])
    await expect(files.locator(".ran")).to_have_count(2)
    await expect(files.first.locator(".keyword")).to_have_text(["def", "return", "if", "raise", "return"])
    await page.get_by_role("link", name="Open this file").click()
    await expect(page.locator(".diff > span").last).to_have_text("+Line 2999")


async def test_the_list_tells_pull_requests_apart_and_its_filter_holds(desk, page):
    with desk.db.write() as session:
        for title, state in (
            ("Greet Émile by name", "merged"),
            ("Cap", "open"),
            ("给购物车加上限", "closed"),
        ):
            records.deliver(desk, session, desk.add_run(session, title), state=state)
        records.fail(desk, session, desk.add_run(session, "Round"))
        records.deliver(desk, session, desk.add_run(session, "Old", repo="removed"), state="merged")
    await desk.open(page, "u_ann", "tasks")
    badges = ["Merged", "Failed its checks Draft", "Closed", "Open", "Merged"]
    await expect(page.locator("#all .badges")).to_have_text(badges)
    for words, title in (
        ("émile", "Greet Émile by name"),
        ("上限 购物车", "给购物车加上限"),
        ("NAME emile", "Greet Émile by name"),
    ):
        await page.get_by_label("Title or id").fill(words)
        await page.keyboard.press("Enter")
        await titles(page, "all", title)

    await page.goto(desk.url("tasks?status=draft"))
    await page.get_by_label("Status").select_option("closed")
    await button(page, "Filter").click()
    await titles(page, "all", "给购物车加上限")
    await page.go_back()
    await titles(page, "all", "Round")
    await expect(page.get_by_label("Status")).to_have_value("draft")

    await page.goto(desk.url("tasks?repo=removed"))
    await page.get_by_role("link", name="Old").click()
    await expect(page.locator("#talk")).to_contain_text("no longer in the config")
    await expect(page.locator("#diff")).to_contain_text("min(percent, 50)")


async def test_what_needs_a_person_comes_first_and_is_settled_by_keyboard(desk, page):
    with desk.db.write() as session:
        records.wait_with_plan(desk, session, desk.add_run(session, "Plan"))
        records.wait_with_question(desk, session, desk.add_run(session, "Question"))
        records.leave_untested(desk, session, desk.add_run(session, "Untested"))
        records.deliver(desk, session, desk.add_run(session, "Ready"))
        records.work(session, desk.add_run(session, "Running"))
        records.wait_with_plan(desk, session, desk.add_run(session, "Hidden", "vault", "u_ann"))
    await desk.open(page, "u_eve", "tasks")
    await titles(page, "needs", "Question")
    await titles(page, "running", "Running", "Plan")

    await desk.open(page, "u_bob", "tasks")
    await titles(page, "needs", "Plan", "Untested", "Ready")
    for title, words in (("Untested", "Accept a1b2c3d without a test"), ("Ready", "Merge a1b2c3d")):
        await page.goto(desk.url("tasks"))
        for wanted, most in ((title, 10), (words, 6)):
            # The first stop is the link that skips the menu.
            await page.keyboard.press("Tab")
            await page.keyboard.press("Enter")
            for _ in range(most):
                await page.keyboard.press("Tab")
                if wanted in await page.evaluate("document.activeElement.textContent"):
                    break
            await page.keyboard.press("Enter")
            await page.wait_for_url(re.compile(r"/T\d"))
        await expect(button(page, words)).to_have_count(0)
    with desk.db.read() as session:
        action = session.scalars(select(ForgeAction)).one()
    merge = desk.runs()[-1]
    assert (action.kind, action.facts) == ("accept", {"commit": COMMIT})
    assert (merge.task_id, merge.cause, merge.request.text) == (4, "merge", COMMIT)
    await page.goto(desk.url("tasks"))
    await expect(page.locator("#all .entry", has_text="Ready")).to_contain_text("Eve")


async def test_a_task_is_started_with_a_picture_that_reaches_the_model(desk, page):
    picture = records.png("ff0000")
    await desk.open(page, "u_ann", "tasks")
    await page.get_by_label("What should be done?").fill("fix the red button\nIt should be green.")
    await page.get_by_label("Repo to work in").select_option("vault")
    await page.get_by_label("What to do with it").select_option("Show the plan first")
    await page.get_by_label("What should be done?").evaluate(PASTE)
    await expect(page.locator(".attached")).to_contain_text("pasted.png")
    await button(page, "Remove").click()
    await expect(page.locator(".attached")).to_be_hidden()
    for content, name in ((b"<svg onload=alert(1)>", "fake.png"), (picture + b"\0" * 2**21, "large.png")):
        file = {"name": name, "mimeType": "image/png", "buffer": content}
        await page.get_by_label("Attach a picture").set_input_files(file)
        await expect(page.locator(".attached")).to_contain_text(name)
        await button(page, "Start").click()
        if name == "fake.png":
            await expect(page.locator("#notice")).to_contain_text("each a PNG, JPEG")

    await expect(page.locator("h1")).to_have_text("T1 Fix the red button")
    await expect(page.locator("#request img")).to_have_js_property("naturalWidth", 320)
    (run,) = desk.runs()
    assert (run.task.repo, run.task.change_type, run.task.options.plan_first) == ("vault", "fix", True)
    assert desk.told("console:")[0][1].endswith("with 1 picture:\nfix the red button\nIt should be green.")
    with desk.db.read() as session:
        conversation = Conversation(desk.worker, session.get(Instruction, 1).request, {})
    await conversation.gather()
    assert [base64.b64decode(each.data) for each in conversation.context.pictures] == [content]


async def test_a_demonstration_is_shown_side_by_side_and_is_no_proof(desk, page):
    with desk.db.write() as session:
        runs = [desk.add_run(session) for _ in range(3)]
        session.add_all(TaskPicture(task_id=1, content=records.png(each)) for each in ("ff0000", "00ff00"))
        for run, shown in zip(runs, SHOWN, strict=True):
            records.deliver(desk, session, run, records.proven(verdict="shown", proving=[], shown=shown))
    await set_up(page, size=PHONE)
    await desk.open(page, "u_eve", "tasks/T1")
    before, after = [page.get_by_alt_text(f"The page {when} the change") for when in ("before", "after")]
    for picture in (before, after):
        await expect(picture).to_have_js_property("naturalWidth", 320)
    upper, lower = await before.bounding_box(), await after.bounding_box()
    assert upper["x"] == lower["x"] and upper["y"] + upper["height"] < lower["y"]
    await set_up(page)
    left, right = await before.bounding_box(), await after.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    for task, text in (("T2", "-Total: 10+Total: $10"), ("T3", "After 0.50 s")):
        await page.goto(desk.url(f"tasks/{task}"))
        await expect(page.locator("#checks")).to_contain_text(text)
        await expect(page.locator("#checks .badge.warn")).to_have_text("Shown, not proven")
    assert (await page.request.get(desk.url("tasks/T2/pictures/1"))).status == 404


async def test_no_page_has_a_serious_fault_for_axe_or_is_wider_than_a_phone(desk, page):
    with desk.db.write() as session:
        checked = records.proven(executed={"shop/cart.py": [3, 5]}, shown=SHOWN[0], examples=records.EXAMPLES)
        report = "# Found\n\n| a | b |\n|--:|---|\n| 1 | [two](https://a.example) |"
        first = records.fail(desk, session, desk.add_run(session))
        records.spend(session, first, 1)
        session.add_all(TaskPicture(task_id=1, content=records.png(each)) for each in ("ff0000", "00ff00"))
        records.deliver(desk, session, records.add_to(session, first, "retry"), checked, report=report)
        records.wait_with_plan(
            desk,
            session,
            records.add_to(session, records.fail(desk, session, desk.add_run(session)), "retry"),
        )
        records.wait_with_question(desk, session, desk.add_run(session, uid="u_ann"))
        records.fail(desk, session, desk.add_run(session))
    rich, plain = ["tasks", "tasks/T1", "tasks/T4"], ["tasks/T2", "tasks/T3", "spend", "doctor", "nowhere"]
    plain += ["tasks/T1/file?path=shop/cart.py", f"sign-in?token={desk.link(person('u_ann'))}"]
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: "Policy" in said.text and errors.append(said.text))
    for look, paths in ((("zh-CN", PHONE, "dark"), rich + plain), ((), rich)):
        await set_up(page, *look)
        for path in paths:
            await desk.open(page, "u_ann", path)
            assert await accessibility_faults(page) == [], path
            assert await page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert not errors
