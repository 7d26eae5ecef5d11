"""The assertions of a test, and how much each one pins down."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from bot.verify.languages.interface import Language, Strength
from bot.verify.outline import FUNCTIONS
from bot.verify.syntax import Tokens, calls, depths, field_text, literals, span, tokens, walk

ASSERTS = re.compile(
    r"(?:\w+\.)*_?(?:(?:debug_)?[aA]ssert|(?:[eE]xpect|check|verify)(?![a-z])|require\.|Require\()"
    r"|pytest\.(?:raises|warns|deprecated_call)|raises$|(?s:.*)\.should\b"
    r"|(?:t|is|s|suite)\.(?:[Nn]ot|[Ii]s|ok|[Tt]rue|[Ff]alse|same|[Ee]qual|deep|strict|throws|match|like"
    r"|snapshot|No?Err|Nil|Len|Contains)"
    r"|(?:ok|equal|notEqual|(?:deep|strict|deepStrict|notStrict)Equal|throws|rejects|match)$"
)
FAILS = re.compile(r"(?!fmt|err|log)\w+\.(?:Errorf?|Fatalf?|Fail|FailNow|fail)\(|panic!|throw |raise Assert")
# What stands before a bracket in an assertion without being the code under test.
MATCHER = re.compile(
    r"[aA]ssert|[eE]qual|^to(?:Be|Have|Match|Throw|Contain)|^(?:[eE]xpect|raises|approx|ok|is|len|match|throws"
    r"|Errorf?|Fatalf?|NoError|True|False|InDelta|InEpsilon|Less|Greater|Contains|Len"
    r"|if|in|and|or|not|return|async|function|func|def|fn|it|test)$"
)
TAKES_CONDITION = re.compile(r"(?:\w+ \. )*(?:assert|assertTrue|assertFalse|ok|True|False|true)(?: !)? \(")
EXISTS = re.compile(
    r"\b(?:hasattr|callable|isinstance|dir|signature|toBeDefined|toBeInstanceOf|toBeTypeOf|assertIsNotNone"
    r"|assertIsInstance|NotNil|IsType) \(|\btypeof\b|is not None|not \. toBe(?:Null|Undefined)|!== undefined"
)
VAGUE = re.compile(
    r"\b(?:approx|isclose|ANY|InDelta|InEpsilon|anything|expect \. any|\w+Containing)\b"
    r"|\. (?:not|toBeTruthy|toBeFalsy|toMatch(?:Object)?|toContain\w*|toHaveProperty|toHaveBeenCalled)\b"
    r"|\. (?:Contains|match)\b"
    r"|(?:\. |assert|toBe|^)(?:Greater|Less|Not|not[A-Z]|_ne|Almost|CloseTo|In\b|Regex\b)|toThrow\w* \( \)"
    r"|[Rr]aises \( (?:Base)?Exception \)|(?:==|is|,|toBe \(|toEqual \() (?:[Tt]rue|[Ff]alse)\b"
)
NUMBER = r"(\d[\d_]*(?:\.\d*)?(?:e-?\d+)?)(?![\w.])"
# The sign says whether a larger number lets more through.
TOLERANCES = [
    (rf"\b(?:abs|rel|delta|\w*tol\w*|eps\w*) = {NUMBER}", 1),
    (rf"\b(?:InDelta|InEpsilon|assertLess\w*|Less\w*) \(.* , {NUMBER} \)$", 1),
    (rf"\bplaces = {NUMBER}|(?:toBeCloseTo|assertGreater\w*|Greater\w*) \(.* , {NUMBER} \)$", -1),
    (r"^(?:\w+ \. )*assert(?:Array)?Equals \(.* , .* , (\d*\.\d+(?:e-?\d+)?|\de-\d+)[fd]? \)$", 1),
    (rf"\b(?:within|offset|withPercentage) \( {NUMBER}|\bcloseTo \(.* , {NUMBER} \)", 1),
    (rf"(?:isL|\bl)essThan\w* \( {NUMBER}", 1),
    (rf"(?:isG|\bg)reaterThan\w* \( {NUMBER}", -1),
    (rf"toBeLess\w* \( {NUMBER}|<=? {NUMBER}|{NUMBER} >", 1),
    (rf"toBeGreater\w* \( {NUMBER}|>=? {NUMBER}|{NUMBER} <", -1),
]
OPPOSITE = {"==": "!=", "!=": "==", "===": "!=", "!==": "==", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
OPPOSITE |= {"&&": "||", "||": "&&", "and": "or", "or": "and"}
HANDLERS = {"except_clause", "catch_clause", "catch_block"}
JUMPS = {"return_statement", "return_expression", "continue_statement", "jump_expression"}


@dataclass(frozen=True)
class Assertion:
    code: Tokens
    strength: Strength
    guarded: bool  # a condition, a handler or an earlier return can keep it from failing the test

    @property
    def probes(self) -> set[Tokens]:
        """The calls whose results it looks at."""
        return probes_of(self.code)

    @property
    def slack(self) -> list[float]:
        """For each kind of tolerance, how much it lets through."""
        text = _plain(self.code)
        found = ((re.search(shape, text), sign) for shape, sign in TOLERANCES)
        return [
            sign * float(next(filter(None, match.groups())).replace("_", "")) if match else float("-inf")
            for match, sign in found
        ]


def probes_of(code: Tokens) -> set[Tokens]:
    return {call for call in calls(code) if not MATCHER.search(call[0])}


def assertions_in(test: SgNode, language: Language | None) -> list[Assertion]:
    found: list[Assertion] = []
    covered, escaped = 0, False
    for node in walk(test):
        start, end = span(node)
        if start < covered:
            continue
        if language:
            claim = language.claim(node)
        else:
            code = _claim(node)
            claim = (code, _strength(code)) if code else None
        if claim:
            covered = end
            found.append(Assertion(*claim, guarded=escaped or any(_guards(node, test))))
        elif node.kind() in JUMPS and not node.text().startswith(("throw", "break", "return@")):
            escaped |= _leaves_test(node, test)
    return found


def _leaves_test(jump: SgNode, test: SgNode) -> bool:
    functions = [each for each in (*_between(jump, test), test) if each.kind() in FUNCTIONS]
    return len(functions) <= 1 or "testing.T" in field_text(functions[0], "parameters")


def _claim(node: SgNode) -> Tokens | None:
    """Give what must hold, if the node is an assertion."""
    kind = node.kind()
    if kind == "assert_statement":
        return ("assert", "(", *tokens(node.named_children()[0]), ")")
    if kind in ("if_statement", "if_expression") and (condition := node.field("condition")):
        branch = node.field("consequence")
        inside = walk(branch, closed=["if_statement", "if_expression", *FUNCTIONS]) if branch else ()
        if any(FAILS.match(each.text()) for each in inside) and not node.field("alternative"):
            setup = node.field("initializer")
            claim = (OPPOSITE.get(token, token) for token in tokens(condition))
            return ("assert", "(", *claim, ")", *(tokens(setup) if setup else ()))
    if kind in ("call", "call_expression", "macro_invocation"):
        callee = field_text(node, "function") or field_text(node, "macro")
        helper = re.match(r"\(t\s*,", field_text(node, "arguments")) and "func(" not in node.text()
        if ASSERTS.match(callee) or helper or FAILS.match(node.text()):
            return tokens(node)
    return None


def _between(node: SgNode, test: SgNode) -> list[SgNode]:
    ancestors = node.ancestors()
    return ancestors[: len(ancestors) - len(test.ancestors()) - 1]


def _guards(node: SgNode, test: SgNode) -> Iterator[bool]:
    for owner in _between(node, test):
        kind = owner.kind()
        if kind.startswith("try_"):
            handlers = (each for each in owner.children() if each.kind() in HANDLERS)
            body = owner.field("body") or owner.named_children()[0]
            yield span(node)[1] <= span(body)[1] and any(handlers)
        elif kind in ("function_definition", "function_declaration") and owner != test.field("definition"):
            yield tokens(test).count(field_text(owner, "name")) == 1  # nothing calls it
        elif kind == "with_statement":
            yield "suppress(" in owner.text().partition("\n")[0]
        else:
            yield kind in ("if_statement", "if_expression") or "catch_unwind" in field_text(owner, "function")


def _plain(code: Tokens) -> str:
    """Blank each string, so that its words aren't taken for code."""
    return " ".join('""' if token[-1] in "\"'`" else token for token in code)


def _strength(code: Tokens) -> Strength:
    text = _plain(code)
    inside = [token for depth, token in depths(code) if depth > 0]
    half = len(inside) // 2
    same_sides = (
        len(inside) % 2 and inside[:half] == inside[half + 1 :] and inside[half] in ("==", ",", "===")
    )
    constant = inside and not any(token.isidentifier() and not literals([token]) for token in inside)
    unfinished = code[0] == "expect" and [depth for depth, _ in depths(code)].count(0) == 3
    if same_sides or unfinished or (constant and re.match(r"assert|expect|self", text)):
        return Strength.EXISTS
    if TAKES_CONDITION.match(text):
        return _strength_of_condition(code, text)
    if EXISTS.search(text):
        return Strength.EXISTS
    return Strength.LOOSE if VAGUE.search(text) else Strength.EXACT


def _strength_of_condition(code: Tokens, text: str) -> Strength:
    level = 1 + (code[code.index("(") + 1] == "(")
    operators = {token for depth, token in depths(code) if 0 < depth <= level}
    if re.search(r"(?:or|\|\|) (?:[Tt]rue|1) \)|\( (?:[Tt]rue|1) (?:or|\|\|)", text):
        return Strength.EXISTS
    if EXISTS.search(text) and not operators & {"and", "&&"}:
        return Strength.EXISTS
    if operators & {"or", "||"} or VAGUE.search(text):
        return Strength.LOOSE
    exact = operators & {"==", "===", "is", "DeepEqual", "Equal", "Is", "nil", "matches"}
    return Strength.EXACT if exact else Strength.LOOSE
