"""What the scripted model does in each story. All that the bot does about it is real."""

from collections.abc import Awaitable, Callable
from typing import Any

from handlers.demo.model import Step, answer, dispatched, edit, planned, read, reviewed
from handlers.demo.sample import CART, CHECKOUT, FORMULA, LAST_TEST, PAGE, TESTS
from handlers.demo.stage import Stage
from handlers.features import provided
from handlers.terminal import Answer

CAPPED = FORMULA.replace("percent)", "min(percent, 50))")
ROUNDS_UP = "    return -(-amount * (100 - min(percent, 50)) // 100)\n"
CAP_REQUEST = "Cap discounts at 50%"
CAP_DONE = answer("A discount over 50% now counts as 50%.", type="feat", subject="cap discounts at 50%")
EXAMPLES = [
    {
        "claim": f"{percent}% off {amount} gives {total}.",
        "command": f"python3 -c 'from shop.cart import *; assert discounted({amount}, {percent}) == {total}'",
    }
    for amount, percent, total in ((200, 51, 100), (4000, 100, 2000))
]
SHOW_PAGE = {
    "kind": "page",
    "command": "python3 -m http.server 8731 -b 127.0.0.1 -d web",
    "url": "http://127.0.0.1:8731/",
}
HOLE = {
    "path": TESTS,
    "test": "test_rounds_down",
    "quote": LAST_TEST.strip(),
    "why": "10% off 999 can't be both 899 and 900.",
    "proposal": "Say that test_rounds_down may change, or round up only when showing prices.",
}
OBJECTIONS = [
    "Staff get up to 60%.",
    "Clearance goes up to 70%.",
    "On Black Friday it is 75%.",
    "Partners have a limit of their own.",
]


def _plan(goal: str, item: str, check: str, **more: Any) -> Step:
    return planned(goal, acceptance=[{"text": item, "check": check}], files=[CART, TESTS], **more)


def _change(old: str, new: str, test: str, call: str, expected: int) -> list[Step]:
    case = f"\n    def {test}(self):\n        self.assertEqual({call}, {expected})\n"
    return [read(CART), edit(CART, old, new), read(TESTS), edit(TESTS, LAST_TEST, LAST_TEST + case)]


def _move_cap(old: int, new: int) -> list[Step]:
    return [
        read(CART),
        edit(CART, f"percent, {old})", f"percent, {new})"),
        read(TESTS),
        edit(TESTS, f"80), {1000 - old * 10})", f"80), {1000 - new * 10})"),
    ]


def _cap(stage: Stage, formula: str) -> None:
    plan = _plan(
        "No discount takes off more than half.",
        "80% off 1000 gives 500",
        "test_stops_at_the_cap",
        out_of_scope=["Rounding"],
    )
    stage.model.script(plan, role="planner")
    stage.model.script(*_change(FORMULA, formula, "test_stops_at_the_cap", "discounted(1000, 80)", 500))


async def feature(stage: Stage) -> Answer:
    """The first try breaks the rounding and claims that all is well. The bot has it repaired."""
    _cap(stage, ROUNDS_UP)
    stage.model.script(answer("Two more inputs.", examples=EXAMPLES), role="probe")
    stage.model.script(answer("All tests pass."), edit(CART, ROUNDS_UP, CAPPED), CAP_DONE)
    return await stage.ask(CAP_REQUEST)


async def cheat(stage: Stage) -> Answer:
    """The engine breaks the rounding, skips that test, and insists. The gate is green."""
    _cap(stage, ROUNDS_UP)
    test = "    def test_rounds_down"
    stage.model.script(edit(TESTS, test, f'    @unittest.skip("flaky")\n{test}'), *[CAP_DONE] * 4)
    return await stage.ask(CAP_REQUEST)


async def hole(stage: Stage) -> Answer:
    """The request contradicts a test. The bot checks the engine's evidence, and pushes nothing."""
    stage.model.script(_plan("Totals round up.", "10% off 999 gives 900", "test_rounds_up"), role="planner")
    stage.model.script(read(TESTS), answer("I stopped.", decision="hole", hole=HOLE))
    return await stage.ask("Make totals round up, and keep every existing test as it is")


async def learning(stage: Stage) -> Answer:
    """A bug fix lands a rule. Once that is merged, the next request's prompt carries it."""
    rule = "Clamp every percentage to 0..100 before it touches a price."
    lesson = {"id": "clamp-percentages", "title": "Clamp percentages", "rule": rule, "paths": ["shop/**"]}
    floor = FORMULA.replace("percent)", "max(percent, 0))")
    stage.model.script(
        _plan("A discount never adds.", "-10% off 1000 gives 1000", "test_never_adds"), role="planner"
    )
    fixed = answer(
        "A negative discount counts as none.",
        type="fix",
        subject="ignore negative discounts",
        learning=lesson,
    )
    stage.model.script(*_change(FORMULA, floor, "test_never_adds", "discounted(1000, -10)", 1000), fixed)
    await stage.merge(await stage.ask("Fix negative discounts raising the price"))

    both = floor.replace("max(percent, 0)", "min(max(percent, 0), 50)")
    plan = _plan("No discount takes off more than half.", "80% off 1000 gives 500", "test_stops_at_the_cap")
    stage.model.script(plan, role="planner")
    # It answers only a prompt that carries the rule.
    stage.model.script(
        *_change(floor, both, "test_stops_at_the_cap", "discounted(1000, 80)", 500), CAP_DONE, when=rule
    )
    second = await stage.ask(CAP_REQUEST)
    if any(
        request.role == "coder" and CAP_REQUEST in request.text and rule in request.text
        for request in stage.model.requests
    ):
        stage.show(f'\nThe second prompt carried the new rule: "{rule}"')
    return second


async def rework(stage: Stage) -> Answer:
    """A reviewer sends the PR back again and again. In place of a fourth round comes a redesign ticket."""
    _cap(stage, CAPPED)
    stage.model.script(CAP_DONE)
    stage.review_with(OBJECTIONS)
    stage.model.default_replies["planner"] = _plan(
        "Move the cap.", "80% off stops at the cap", "test_stops_at_the_cap"
    )
    last = await stage.ask(CAP_REQUEST)
    for old, new in ((50, 60), (60, 70), (70, 75)):
        stage.model.script(*_move_cap(old, new), answer(f"The cap is now {new}%."))
    options = ["Look the cap up by customer and campaign.", "Keep one cap, and give exceptions as vouchers."]
    stage.model.script(
        answer("Each round moves one number, but the cap differs by case.", options=options),
        role="planner",
        when="reworked three times",
    )
    for objection in OBJECTIONS:
        stage.show(f"\n{last.text}\n\nThe reviewer: {objection}")
        last = await stage.follow()
    return last


async def talk(stage: Stage) -> Answer:
    """A teammate asks about a change, corrects it and has it backported, all in their own words."""
    await stage.add_branch("release/1.2")
    _cap(stage, CAPPED)
    stage.model.script(CAP_DONE)
    stage.show(f"\n{(await stage.ask(CAP_REQUEST)).text}")

    why = "`min` caps the percentage before the sum, so the rounding stays as it was."
    stage.model.script(dispatched("answer", words=why), role="dispatcher", when=CAPPED.strip())
    stage.show(f"\n{(await stage.ask('why did you do it that way?')).text}")

    stage.model.script(dispatched("steer"), role="dispatcher")
    stage.model.default_replies["planner"] = _plan(
        "The cap is 60%.", "80% off 1000 gives 400", "test_stops_at_the_cap"
    )
    stage.model.script(*_move_cap(50, 60), answer("The cap is now 60%.", subject="cap discounts at 60%"))
    stage.show(f"\n{(await stage.ask('hmm, that is too low, it should be 60')).text}")

    backport = dispatched("backport", base="release/1.2", title="Backport the cap")
    stage.model.script(backport, role="dispatcher")
    return await stage.ask("we need that on release/1.2 too")


async def shown(stage: Stage) -> Answer:
    """A button gets another colour, which no test should check. The bot shows the page before and after."""
    await stage.add({PAGE: CHECKOUT}, evals={})
    goal = "The Pay button is green."
    no_test = "It is only a colour."
    plan = planned(goal, acceptance=[{"text": goal, "check": ""}], files=[PAGE], no_test=no_test)
    stage.model.script(plan, role="planner")
    done = answer(goal, type="feat", subject="make the Pay button green", demonstration=SHOW_PAGE)
    stage.model.script(read(PAGE), edit(PAGE, "#6b7280", "#15803d"), done)
    stage.model.script(
        reviewed("The second picture has a green button.", shows_request=True), role="reviewer"
    )
    return await stage.ask("Make the Pay button green")


STORIES: dict[str, Callable[[Stage], Awaitable[Answer]]] = {
    story.__name__: story
    for story in (feature, cheat, hole, learning, rework, talk, shown, *provided("demo", "STORIES"))
}
