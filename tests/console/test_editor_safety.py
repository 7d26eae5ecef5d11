"""The editor and the list in Chromium: nothing is lost, misread, stale or done twice."""

import re

import pytest
import pytest_asyncio
from playwright.async_api import expect

from bot.features.loops.running.tables import LoopRun
from bot.store import passes
from bot.store.tables import Outgoing
from handlers.console.session import COOKIE
from tests.browser import accessibility_faults, shared_browser  # noqa: F401
from tests.console.desk import open_desk, person
from tests.console.editor import Editor, needs_bundle
from tests.loops.desk import Desk
from tests.loops.shapes import REVIEWED, drawn, fixed, ref, text
from tests.team import PATIENCE

pytestmark = [pytest.mark.asyncio(loop_scope="module"), needs_bundle]

FORK = drawn(
    "start>ask ask>big big.true>end",
    ask={"kind": "inference", "prompt": text("Rate {{inputs.text}}"), "fields": {"score": "number"}},
    big={"kind": "condition", "test": {"left": ref("ask.data.score"), "operator": "less", "right": fixed(3)}},
    end={"kind": "return", "value": text("{{ask.text}}")},
)
SOUND = FORK | {"edges": [*FORK["edges"], {"source": "big", "port": "false", "target": "end"}]}
# How many points along the edges lie on a card.
HIDDEN_POINTS = """() => {
  const cards = [...document.querySelectorAll(".node")].map((card) => card.getBoundingClientRect());
  const points = [...document.querySelectorAll(".react-flow__edge-path")].flatMap((path) =>
    Array.from({ length: 200 }, (_, at) =>
      path.getPointAtLength((path.getTotalLength() * at) / 200).matrixTransform(path.getScreenCTM())));
  const hidden = ({ x, y }) =>
    cards.some((card) => x > card.left && x < card.right && y > card.top && y < card.bottom);
  return points.length ? points.filter(hidden).length : -1;
}"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".node, .node *")].map((each) =>
  parseFloat(getComputedStyle(each).fontSize) * each.closest(".node").getBoundingClientRect().width / 230))"""


class Loops(Desk):
    """The operations, and the pages over them. Eve is a plain member, and Ann an operator."""

    def __init__(self, console, profile):
        super().__init__(console.worker)
        self.console, self.profile, self.editors = console, profile, []

    async def open(self, path, uid="u_eve", **options):
        """Eve's pages share a browser profile unless they need options, since each new one takes a while."""
        is_shared = uid == "u_eve" and not options
        page = await (self.profile.new_page() if is_shared else self.console.new_page(**options))
        self.editors.append(editor := Editor(page, self.console.url("")))
        await self.console.open(page, uid, f"loops{path}")
        return editor

    def make(self, definition, slug="one", **more):
        self.do("create", by="eve", slug=slug, definition=definition, **more)

    def read(self, slug="one"):
        loop = self.do("read", by="eve", slug=slug)
        return loop | loop["definition"] | {each["id"]: each for each in loop["definition"]["nodes"]}

    def write(self, operation, slug="one", **more):
        return self.do(operation, by="ann", slug=slug, expectedRevision=self.read(slug)["revision"], **more)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def profile(shared_browser):  # noqa: F811
    context = await shared_browser.new_context(locale="en-US", viewport={"width": 1280, "height": 620})
    context.set_default_timeout(PATIENCE * 1000)
    return context


@pytest_asyncio.fixture(loop_scope="module")
async def loops(tmp_path, shared_browser, profile):  # noqa: F811
    async with open_desk(tmp_path, shared_browser) as console:
        yield (loops := Loops(console, profile))
        for page in profile.pages:
            await page.close()
        await profile.set_offline(False)
    assert [each for editor in loops.editors for each in editor.trouble] == []


async def test_two_peoples_edits_are_merged_field_by_field(loops):
    loops.make(FORK | {"edges": FORK["edges"][:2]})
    eve, ann = await loops.open("/one"), await loops.open("/one", "u_ann")
    for editor, words in ((ann, "From Ann"), (eve, "From Eve")):
        await editor.open("big")
        await editor.field("Label").fill(words)
        await editor.add("notify")
        await editor.page.keyboard.insert_text(words)
    await ann.open("start")
    await ann.button("+ Add an input").click()
    await ann.open("ask")
    await ann.field("Prompt").fill("Score {{inputs.text}}")
    await ann.rename("big", "low")
    await ann.save()

    await eve.open("big")
    await eve.field("On true, go to").select_option("")
    await eve.field("On false, go to").select_option("notify")
    await eve.field("Operator").select_option("at_most")
    await eve.rename("ask", "rate")
    await eve.open("start")
    await eve.field("About").fill("The report")
    await eve.field("Name").fill("report")
    await eve.click("Save draft")
    await expect(eve.page.locator("#newer")).to_contain_text("Ann saved a newer draft")
    await eve.click("Merge both")
    await eve.page.reload()
    clashes = eve.field("Clashes").get_by_role("group")
    await expect(clashes).to_have_text([re.compile("low › Label.*From Eve.*From Ann")])
    await eve.photograph("clash")
    await eve.button("Use theirs").click()
    await eve.save()

    saved = loops.read()
    ways = {edge["port"]: saved[edge["target"]] for edge in saved["edges"] if edge["source"] == "low"}
    told = {port: node["arguments"]["text"]["text"] for port, node in ways.items()}
    assert told == {"true": "From Ann", "false": "From Eve"} and len(saved["nodes"]) == 6
    assert ways["true"]["position"] != ways["false"]["position"]
    assert [(each["name"], each["about"]) for each in saved["inputs"]] == [
        ("report", "The report"),
        ("text_2", ""),
    ]
    assert saved["rate"]["prompt"]["text"] == "Score {{inputs.report}}"
    assert (saved["low"]["label"], saved["low"]["test"]["operator"]) == ("From Ann", "at_most")
    assert saved["low"]["test"]["left"]["path"] == "rate.data.score"


async def test_every_draft_has_a_way_back(loops):
    loops.make(SOUND | {"name": "First"})
    editor = await loops.open("/one")
    name = editor.field("Name")
    await name.fill("Mine")
    loops.write("edit", definition=SOUND | {"name": "Theirs"})
    await editor.click("Save draft")
    await editor.click("Take theirs")
    await expect(name).to_have_value("Theirs")
    await editor.page.reload()
    await editor.button("Undo").click()
    await expect(name).to_have_value("Mine")
    await editor.save()

    await editor.tab("History")
    await expect(editor.field("History")).to_contain_text("+ Mine")
    await editor.photograph("history")
    for entry, restored in (("Version 1", "First"), ("Draft 2", "Theirs"), ("Draft 3", "Mine")):
        await editor.click(f"Restore {entry}")
        await expect(editor.page.locator("h1")).to_have_text(restored)
        assert loops.read()["definition"]["name"] == restored
        if entry == "Version 1":
            await editor.page.reload()
            await editor.tab("History")


async def test_a_field_saves_what_was_typed_or_nothing(loops):
    system = {"system": fixed("Be brief.")}
    loops.make(SOUND | {"nodes": [each | (system if each["id"] == "ask" else {}) for each in SOUND["nodes"]]})
    editor = await loops.open("/one")
    field, keyboard = editor.field, editor.page.keyboard

    async def refused(words):
        await editor.click("Save draft")
        await expect(editor.alert).to_contain_text(re.compile(f"Nothing was saved.*{words}"))
        assert loops.read()["revision"] == 1

    await field("Timeout seconds").press_sequentially("3,600")
    # The box is gone from the page, and what it held still counts.
    await editor.open("ask")
    await refused("Timeout seconds can't be “3,600”.*no commas")
    await editor.button("Loop settings").click()
    await expect(field("Timeout seconds")).to_have_value("3,600")
    await field("Timeout seconds").fill("3600")

    await editor.open("ask")
    await editor.page.get_by_text("Advanced settings").click()
    for label, typed, advice in (
        ("Max tokens", "200000", "most is 128000"),
        ("Temperature", "1.5", "most is 1"),
    ):
        await field(label).press_sequentially(typed)
        await refused(advice)
        await field(label).clear()
    await field("Id").fill("2nd")
    await refused("Start with a letter")
    await field("Id").fill("ask")
    await field("System").press("End")
    await keyboard.type(' "Hi"')

    await editor.open("start")
    await field("Default").press_sequentially("shop")
    await editor.button("+ Add an input").click()
    await field("Type").last.select_option("number")
    await editor.save()
    saved = loops.read()
    assert (saved["timeoutSeconds"], saved["inputs"][0]["default"]) == (3600, "shop")
    assert (saved["ask"]["system"], saved["ask"]["settings"]) == (fixed('Be brief. "Hi"'), {})

    await editor.tab("Test")
    count = editor.page.locator("#test").get_by_label("text_2")
    await count.press_sequentially("1,500")
    await editor.click("Run test")
    await expect(editor.alert).to_contain_text("text_2 can't be “1,500”")
    await count.fill("1500")
    await editor.click("Run test")
    assert [each.inputs for each in loops.rows(LoopRun)] == [{"text": "shop", "text_2": 1500}]


async def test_a_loop_that_would_fail_is_not_enabled_and_each_fault_says_how_to_mend_it(loops):
    loops.make(SOUND)
    editor = await loops.open("/one")
    field, node = editor.field, editor.node

    async def not_enabled(words):
        await editor.click("Save & enable")
        await expect(editor.alert).to_contain_text(re.compile(f"not valid.*{words}"))

    await editor.rename("big", "low")
    await editor.open("start")
    await field("Name").fill("report")
    await editor.save()
    changes = loops.do("compare", by="eve", slug="one")["changes"]
    assert {each["id"] for each in changes if each["part"] == "node"} == {"big", "low", "ask"}
    assert loops.read()["ask"]["prompt"] == text("Rate {{inputs.report}}")

    await editor.open("ask")
    await field("Prompt").clear()
    await editor.rename("end", "out")
    await not_enabled("prompt is empty")
    await editor.open("ask")
    for prompt, words in (("  ", "prompt is empty"), ("{{inputs.report}", "Write {{inputs.report}} to fill")):
        await field("Prompt").fill(prompt)
        await not_enabled(words)
    await field("Prompt").fill("Rate it")
    await editor.page.get_by_text("Advanced settings").click()
    await field("Thinking budget").fill("5")
    await not_enabled("at least 1024")
    await editor.button("Reset all").click()

    await editor.open("low")
    await field("On false, go to").select_option("")
    await editor.add("run gates")
    await field("Repo").fill("shpo")
    await field("Then go to").select_option("out")
    await not_enabled("no repo shpo.*Did you mean shop")
    assert loops.read()["publishedVersion"] == 1

    await editor.open("out")
    await field("Value").clear()
    await expect(node("out")).to_contain_text("The value is empty. Write it, or bind a value.")
    await editor.open("low")
    await field("Source of Right").select_option("template")
    await expect(node("low")).to_contain_text("The right side is empty. Write it")
    await field("Source of Right").select_option("literal")
    await expect(field("Right")).to_have_value("3")
    await editor.open("ask")
    await editor.button("Delete").click()
    await editor.open("start")
    await field("Then go to").select_option("low")
    note = node("low").locator(".wrong")
    await expect(note).to_contain_text("needs a node ask, and there is none. Pick another value, or bring")
    assert await note.evaluate("note => note.scrollHeight <= note.clientHeight")
    await editor.photograph("faults")


async def test_the_page_shows_what_is_live_and_keeps_edits_for_one_person_and_one_loop(loops):
    loops.make(REVIEWED | {"schedule": {"cron": "0 3 * * *", "inputs": {"text": "x"}}})
    editor = await loops.open("/one")
    page, name = editor.page, editor.field("Name")
    state, schedule = page.locator("#state"), page.locator("#schedule")
    await editor.button("Remove Schedule").click()
    await editor.save()
    await expect(schedule).to_contain_text(
        re.compile(r"0 3 \* \* \*.*next tick is at.*only after Save & enable")
    )
    assert [loops.tick(hours) for hours in (0, 25)] == [0, 1]
    await loops.settle("T1")
    await page.reload()
    await expect(schedule).to_contain_text("skipped while T1 waits for a review")
    await editor.photograph("schedule")
    await page.goto(loops.console.url("loops"))
    await expect(page.locator(".loop")).to_contain_text(re.compile(r"0 3 \*.*Next tick.*T1 waits for", re.S))
    await page.get_by_role("link", name="one", exact=True).click()

    await name.fill("Unsaved")
    loops.write("publish")
    loops.write("disable")
    await page.reload()
    await expect(state).to_have_text("Disabled · version 2")
    await expect(name).to_have_value("Unsaved")
    await page.context.set_offline(True)
    await expect(page.locator("#trouble")).to_contain_text("can't be reached")
    loops.write("enable")
    await page.context.set_offline(False)
    await expect(state).to_have_text("Enabled · version 2")
    await expect(editor.alert).to_have_count(0)
    # Nobody has touched the draft, so there is nothing to merge.
    await editor.save()

    await name.fill("Eve's")
    with loops.worker.db.write() as session:
        cookie = passes.issue(session, "session", person("u_ann"))
    await page.context.add_cookies([{"name": COOKIE, "value": cookie, "url": loops.console.url("")}])
    await page.reload()
    await expect(name).to_have_value("Unsaved")

    await name.fill("Of the old loop")
    loops.write("archive")
    loops.write("delete")
    loops.make(SOUND | {"name": "New"})
    await editor.click("Save draft")
    await expect(editor.alert).to_contain_text("This loop was deleted")
    await page.reload()
    await expect(name).to_have_value("New")
    assert loops.read()["revision"] == 1


async def test_a_members_test_outlives_a_reload_and_lost_replies_cost_nothing(loops):
    loops.make(REVIEWED, draft=True)
    editor = await loops.open("/one")
    await editor.field("Name").fill("Once")
    async with editor.losing_replies("edit"):
        await editor.click("Save draft")
        await expect(editor.alert).to_contain_text("try again")
    await editor.field("Name").fill("Twice")
    await editor.save()
    await expect(editor.alert).to_have_count(0)
    assert (loops.read()["name"], loops.read()["revision"]) == ("Twice", 3)

    await editor.button("Test draft").click()
    await editor.field("text").fill("it")
    async with editor.losing_replies("test"):
        await editor.click("Run test")
        await expect(editor.alert).to_contain_text("try again")
    await editor.button("Run test").dblclick()
    await expect(editor.field("Test run")).to_contain_text("T1")
    await loops.settle("T1")
    await editor.page.reload()
    await expect(editor.field("Test run")).to_contain_text("Send it?")
    await editor.click("Approve")
    await loops.settle("T1")
    await expect(editor.field("Test run")).to_contain_text(re.compile("Succeeded.*Sent it"))
    assert "dm:u_ann" not in {each.target for each in loops.rows(Outgoing)}

    loops.write("archive")
    await editor.click("Run test")
    await expect(editor.alert).to_contain_text(
        "is archived, so it can't be changed or tested. Recover it under"
    )
    assert len(loops.rows(LoopRun)) == 1


async def test_the_list_acts_once_asks_before_deleting_and_pages_both_ways(loops, monkeypatch):
    monkeypatch.setattr("handlers.features.loops.console.PAGE", 2)
    for slug in "abc":
        loops.make(SOUND, slug)
    editor = await loops.open("")
    page, rows = editor.page, editor.page.locator(".loop strong")
    await page.get_by_role("link", name="Next page").click()
    await expect(rows).to_have_text(["c"])
    assert await accessibility_faults(page) == []
    await page.get_by_role("link", name="Previous page").click()
    for move, state in (("Disable", "Disabled"), ("Enable", "Enabled")):
        await editor.button(f"{move} b").click()
        await expect(page.locator(".loop .badge")).to_have_text(["Enabled", state])

    await editor.button("Archive a").click()
    await expect(editor.status).to_contain_text("a is archived")
    # The second click of a double click, on the row that has moved up.
    await editor.button("Archive b").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await editor.button("Recover a").click()
    await expect(page.locator(".loop .badge")).to_have_text(["Disabled", "Enabled"])
    await editor.button("Archive a").dblclick()
    await expect(rows).to_have_text(["b", "c"])
    await expect(editor.alert).to_have_count(0)

    await page.get_by_role("link", name="Archived loops").click()
    await page.get_by_role("link", name="Delete… a").click()
    await expect(page.locator("h1")).to_have_text("Delete a for good?")
    assert loops.read("a")["state"] == "archived"
    await editor.button("Delete for good").click()
    await expect(page.locator("main")).to_contain_text("Nothing is archived")


async def test_a_copy_of_bug_triage_is_readable_and_can_be_made_ones_own_by_keyboard(loops):
    editor = await loops.open("")
    page, field, keyboard = editor.page, editor.field, editor.page.keyboard
    await field("Name for your copy of Bug triage").fill("Shop bugs")
    await keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("Shop bugs")
    await expect(editor.node("start")).to_be_in_viewport()
    await expect(page.locator(".react-flow__edge")).to_have_count(7)
    assert await page.evaluate(SMALLEST_TEXT) >= 11 and await page.evaluate(HIDDEN_POINTS) == 0
    await editor.photograph("short-window")

    await editor.open("triage")
    assert await field("System").evaluate(
        "box => box.clientHeight > 60 && box.value.startsWith('You triage')"
    )
    await editor.open("fix")
    await field("Source of Repo").select_option("template")
    await field("Repo").fill("shop")
    await editor.save()
    saved = loops.read("shop-bugs")
    assert saved["fix"]["arguments"]["repo"] == text("shop")
    assert not re.search(r"inputs\.repo\b", str(saved["nodes"]))

    await editor.button("Save draft").press("n")
    await editor.choose("notify")
    await expect(field("Text")).to_be_focused()
    for key in ("Tab", "Enter", "ArrowDown", "Enter"):
        await keyboard.press(key)
    await expect(field("Text")).to_have_value("{{inputs.repo}}")
    await field("Id").fill("tell")
    await keyboard.press("Control+s")
    await expect(page.locator("#standing")).to_have_text("Draft saved")
    assert "tell" in loops.read("shop-bugs")

    await expect(editor.node("tell")).to_be_visible()
    await keyboard.press("Escape")
    await expect(editor.node("tell")).to_be_focused()
    await page.get_by_role("tab", name="Edit").press("ArrowRight")
    await keyboard.press("Backspace")
    await keyboard.press("ArrowLeft")
    await editor.press("tell", "Control+d")
    await editor.press("tell_2", "Backspace")
    await expect(editor.node("tell_2")).to_have_count(0)
    await expect(editor.node("tell")).to_have_count(1)
    await editor.open("tell")
    assert await accessibility_faults(page) == []


async def test_the_pages_are_in_chinese_fit_a_dark_phone_and_pass_axe(loops):
    loops.make(SOUND | {"schedule": {"cron": "0 3 * * *", "inputs": {"text": "x"}}})
    editor = await loops.open("", locale="zh-CN", color_scheme="dark", viewport={"width": 375, "height": 740})
    page = editor.page

    async def check(name):
        await editor.photograph(f"{name}-phone")
        assert await accessibility_faults(page) == []
        assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await check("list")
    await editor.button("使用发布说明").click()
    await editor.open("draft")
    await page.locator(":focus").clear()
    await page.locator("summary").last.click()
    await editor.click("保存并启用")
    await expect(editor.alert).to_contain_text(re.compile("流程有问题.*“提示词”是空的"))
    await page.locator(".faults").wait_for()
    await check("editor")
    await page.get_by_role("tab").last.click()
    await page.locator(".versions li").wait_for()
    await check("history")
    await page.locator("#add").click()
    await check("chooser")
