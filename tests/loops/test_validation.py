import re

import pytest

from bot.config import Config
from bot.features.loops.bindings import holds, resolve, take_inputs
from bot.features.loops.examples import examples
from bot.features.loops.faults import BadValue
from bot.features.loops.graph import Comparison, Definition, Input, Ref, Settings, Template
from bot.features.loops.settings import model_for, unsupported
from bot.features.loops.validation import validate
from tests.loops.shapes import ECHO, drawn, fixed, ref, text

WAIT = {"kind": "wait"}
ASK = {"kind": "inference", "prompt": text("Hi"), "fields": {"score": "number", "tags": "list"}}
IF = {"kind": "condition", "test": {"left": ref("inputs.text"), "operator": "is_empty"}}
ROUND = "start>r r.body>a a>r r.done>end"
NESTED = "start>r r.body>s s.body>a a>s s.done>r r.done>end"
FORK = "start>c c.true>a a>end c.false>end"


def repeat(bound, **more):
    return {"kind": "repeat", "maxIterations": bound, **more}


def giving(value):
    return {"kind": "return", "value": value}


def comparing(left, operator, right):
    test = {"left": left, "operator": operator, "right": right}
    return drawn("start>a a>c c.true>end c.false>end", a=ASK, c={"kind": "condition", "test": test})


def acting(**arguments):
    return drawn("start>a a>end", a={"kind": "action", "action": "review_pr", "arguments": arguments})


FAULTY = {
    "cycle": (drawn("start>a a>c c.true>a c.false>end", a=WAIT, c=IF), "a", "cycle"),
    "cycle by done": (
        drawn("start>r r.body>a a>r r.done>c c.true>r c.false>end", r=repeat(2), a=WAIT, c=IF),
        "c",
        "cycle",
    ),
    "cycle in a body": (
        drawn("start>r r.body>c c.true>c c.false>r r.done>end", r=repeat(2), c=IF),
        "c",
        "cycle",
    ),
    "unreachable": (drawn("start>end a>end", a=WAIT), "a", "unreachable"),
    "unbounded": (drawn(ROUND, r=repeat(None), a=WAIT), "r", "unbounded"),
    "huge bound": (drawn(ROUND, r=repeat(101), a=WAIT), "r", "unbounded"),
    "nested bounds": (drawn(NESTED, r=repeat(50), s=repeat(50), a=WAIT), "s", "over 1000"),
    "open body": (drawn("start>r r.body>a a>end r.done>end", r=repeat(2), a=WAIT), "r", "never comes back"),
    "loose port": (drawn("start>c c.true>end", c=IF), "c", "false leads nowhere"),
    "two edges": (drawn("start>a start>end a>end", a=WAIT), "start", "several edges"),
    "edge to nothing": (drawn("start>gone"), "start", "no node"),
    "misspelt input": (drawn("start>end", end=giving(text("{{inputs.txet}}"))), "end", "no inputs.txet"),
    "misspelt field": (drawn("start>a a>end", a=ASK, end=giving(ref("a.data.scor"))), "end", "data.score"),
    "no fields": (
        drawn("start>a a>end", a=ASK | {"fields": {}}, end=giving(ref("a.data.x"))),
        "end",
        "no a.",
    ),
    "field of text": (drawn("start>end", end=giving(ref("inputs.text.x"))), "end", "has no 'x'"),
    "later node": (
        drawn("start>a a>b b>end", a=ASK | {"prompt": ref("b.text")}, b=ASK),
        "a",
        "not run before",
    ),
    "other branch": (drawn(FORK, c=IF, a=ASK, end=giving(ref("a.text"))), "end", "may not have run"),
    "wrong fallback": (drawn(FORK, c=IF, a=ASK, end=giving(ref("a.text", fallback=0))), "end", "type text"),
    "text as number": (comparing(ref("a.text"), "greater", fixed(3)), "c", "type number"),
    "never equal": (comparing(ref("a.data.score"), "equals", fixed("3")), "c", "type number"),
    "missing argument": (acting(repo=fixed("shop")), "a", "pull is missing"),
    "unknown argument": (acting(repo=fixed("shop"), pull=fixed(1), pr=fixed(1)), "a", "no argument pr"),
    "no prompt": (drawn("start>a a>end", a={"kind": "inference"}), "a", "prompt is empty"),
    "prompt of spaces": (
        drawn("start>a a>end", a=ASK | {"prompt": text(" ", fallbacks={})}),
        "a",
        "is empty",
    ),
    "deleted node": (drawn("start>end", end=giving(ref("gone.text"))), "end", "bring that node back"),
    "nothing picked": (drawn("start>end", end=giving(ref(""))), "end", "no value is picked"),
    "one brace": (drawn("start>end", end=giving(text("{{inputs.text} x"))), "end", "Write {{inputs.text}}"),
    "empty right": (comparing(ref("a.text"), "equals", text("")), "c", "right side is empty"),
    "empty return": (drawn("start>end", end={"kind": "return"}), "end", "value is empty"),
    "nothing": ({}, None, "no input node"),
    "bad cron": (ECHO | {"schedule": {"cron": "0 3 31 2 *"}}, None, "cron"),
    "schedule lacks input": (ECHO | {"schedule": {"cron": "0 3 * * *"}}, None, "text (text) is missing"),
}
SOUND = {
    "nested": drawn(NESTED, r=repeat(10), s=repeat(10), a=ASK, end=giving(ref("a.data.tags.0"))),
    "until": drawn(ROUND, r=repeat(3, until={"left": ref("a.text"), "operator": "is_empty"}), a=ASK),
    "last pass": drawn(ROUND, r=repeat(3), a=ASK | {"prompt": ref("a.text", fallback="")}),
    "other braces": drawn("start>end", end=giving(text('{"a": {{inputs.text}}} {x.y} {{ a | b }}'))),
    "returns no text": drawn("start>end", end=giving(fixed(""))),
    "contains": comparing(ref("a.data.tags"), "contains", fixed("bug")),
}


@pytest.mark.parametrize("case", FAULTY)
def test_a_fault_names_its_node(case):
    definition, node, words = FAULTY[case]
    faults = validate(Definition.model_validate(definition))
    assert any(fault.node == node and words in fault.text() for fault in faults), faults
    assert all(re.search("[一-鿿]", fault.text("zh")) for fault in faults)


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_loop_has_no_fault(case):
    assert validate(Definition.model_validate(SOUND[case])) == []


def test_the_examples_are_valid():
    assert [validate(each) for language in ("en", "zh") for each in examples(language).values()] == [[]] * 6


def test_a_list_stays_a_list_and_a_misspelt_field_is_loud():
    scope = {"a": {"data": {"tags": ["x", 0]}}}
    assert resolve(Ref(path="a.data.tags"), scope) == ["x", 0]
    assert resolve(Ref(path="a.data.tags.1", fallback=7), scope) == 0
    assert resolve(Template(text="{{ a.data.tags }}"), scope) == '["x", 0]'
    with pytest.raises(BadValue, match=r"a\.data\.tgas has no value"):
        resolve(Template(text="{{a.data.tgas}}"), scope)


def test_bound_text_arrives_unchanged_and_is_not_read_again():
    said = "'\"`$(echo hi)` \\1 {{inputs.other}}"
    assert (
        resolve(Template(text="<{{inputs.text}}>"), {"inputs": {"text": said, "other": "no"}}) == f"<{said}>"
    )


def test_a_template_that_multiplies_its_input_is_refused():
    with pytest.raises(BadValue, match="over 5,000,000"):
        resolve(Template(text="{{a}}" * 10_000), {"a": "x" * 1_000_000})


def test_comparisons_keep_types_apart():
    def result(left, operator, right):
        return holds(Comparison(left=fixed(left), operator=operator, right=fixed(right)), {})

    assert result(1, "equals", 1.0) and result(0, "not_equals", False) and result("abc", "contains", "b")
    assert result(2, "at_least", 2) and not result(2, "less", 2) and not result(0, "is_empty", None)
    with pytest.raises(BadValue, match="number"):
        result("10", "greater", 9)


def test_inputs_are_checked_and_filled_in():
    declared = [Input(name="count", type="number", default=0), Input(name="text")]
    assert take_inputs(declared, "hello") == {"count": 0, "text": "hello"}
    for given, words in (({}, "text .* missing"), ({"txet": ""}, "no input"), ({"count": True}, "number")):
        with pytest.raises(BadValue, match=words):
            take_inputs(declared, given)


def test_the_model_is_the_nodes_then_the_roles_then_the_engines():
    config = Config(engine={"model": "haiku"}, agents={"qa": {"model": "of-qa"}})
    chosen = [Settings(model="own", role="qa"), Settings(role="qa"), Settings(role="coder")]
    assert [model_for(each, config, {}) for each in chosen] == ["own", "of-qa", "claude-haiku-5-5"]
    named = {"ANTHROPIC_MODEL": "opus[1m]", "ANTHROPIC_DEFAULT_OPUS_MODEL": "relayed"}
    assert model_for(Settings(), Config(), named) == "relayed"


def test_thinking_conflicts_with_a_temperature_of_zero_on_any_model():
    assert unsupported(Settings(temperature=0, thinking_budget=0), "deepseek-chat") == []
    assert "temperature" in unsupported(Settings(temperature=0, thinking_budget=2048), "local")[0].text()


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "claude-haiku-5-5", "claude-fable-6", "our-relay"])
def test_new_and_unknown_models_take_no_sampling_and_no_thinking_budget(model):
    assert "does not take temperature" in unsupported(Settings(temperature=0.2), model)[0].text()
    assert "does not take thinkingBudget" in unsupported(Settings(thinking_budget=2048), model)[0].text()
    assert unsupported(Settings(effort="high"), model) == []
