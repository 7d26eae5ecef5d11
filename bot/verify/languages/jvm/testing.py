"""What Java and Kotlin tests share: JUnit, TestNG, AssertJ, Hamcrest, Truth, Mockito and kotlin.test."""

import re

from ast_grep_py import SgNode

from bot.verify.languages.interface import Strength
from bot.verify.syntax import Tokens, depths, literals, tokens, walk

TEST_MARK = re.compile(
    r"@ (?:\w+ \. )*(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property)\b"
)
SKIPS = re.compile(
    r"@ (?:\w+ \. )*(?:Ignore|Disabled\w*|Enabled(?:On|If|For|In)\w*)\b|\benabled = false|\bSkipException\b"
    r"|\bassum(?:e(?:True|False|That|NotNull|NoException)|ingThat) \(|\bAssumptions \. abort\b"
)
CALLS = {"method_invocation", "call_expression", "infix_expression"}
ASSERTS = re.compile(r"(?:\w+\s*\.\s*)*(?:assert(?!All\b|Softly\b)\w*|verify\w*|fail|then|expect\w*)\s*[(<{]")
SHOULD = re.compile(r"should[A-Z]\w*")
EXPECTS_ERROR = re.compile(r"@[\w.]*Test\s*\(.*\bexpected(?:Exceptions)?\s*=", re.DOTALL)
# Of the names that an assertion calls: those that only lead up to the claim, and what the others pin down.
LEADS = re.compile(r"assertThat\w*|then|as|describedAs|with\w*Message|extracting")
EXISTS = re.compile(
    r"assertNotNull|isNotNull|notNullValue|shouldNotBeNull|assertDoesNotThrow|doesNotThrowAnyException"
    r"|assertInstanceOf|assertIs|isInstanceOf|instanceOf|isA|anything"
)
LOOSE = re.compile(
    r"assert(?:True|False|Not\w+|Contains|Fails)?|fail|not|isNot\w+|is(?:True|False|Positive|Negative|Present|Between|In)"
    r"|(?:is)?(?:[gG]reater|[lL]ess|[cC]lose)\w+|contains(?:String|Key|Value|AnyOf)?|doesNot\w+|(?:starts|ends)With"
    r"|matches\w*|has(?:Items?|Key|MessageContaining)|any\w*|atLeast\w*|should(?:Not|Contain)\w*"
)
TABLES = {"element_value_array_initializer", "collection_literal"}
ROW = re.compile(r"(?:Arguments\s*\.\s*of|arguments|argumentSet|arrayOf)\s*[(<]")


class JvmTests:
    def claim(self, node: SgNode) -> tuple[Tokens, Strength] | None:
        kind = node.kind()
        if kind == "annotation" and EXPECTS_ERROR.match(node.text()):
            return tokens(node), Strength.EXACT
        if kind == "assert_statement":
            code = ("assert", "(", *tokens(node.named_children()[0]), ")")
        elif kind in CALLS and (ASSERTS.match(node.text()) or _is_should(node)):
            code = tokens(node)
        else:
            return None
        return code, _strength(code)

    def skips(self, code: Tokens) -> int:
        return len(SKIPS.findall(" ".join(code)))

    def rows(self, statement: SgNode) -> list[Tokens]:
        found = []
        for node in walk(statement):
            parent = node.parent()
            around = parent.kind() if parent else ""
            listed = around in TABLES or node.kind() == around == "array_initializer"
            if (listed and "comment" not in node.kind()) or (node.kind() in CALLS and ROW.match(node.text())):
                found.append(tokens(node))
        return found

    def is_named(self, title: str, result: str) -> bool:
        return result.partition("[")[0].partition(" #")[0].endswith(f".{title.partition(' #')[0]}")


def is_marked_as_test(modifiers: SgNode | None) -> bool:
    return bool(modifiers and TEST_MARK.search(" ".join(tokens(modifiers))))


def with_quoted(names: list[str]) -> list[str]:
    """Add each name in quotes, which is how `@MethodSource` and `dataProvider` name a helper."""
    return [*names, *(f'"{name}"' for name in names)]


def _is_should(node: SgNode) -> bool:
    return node.kind() == "infix_expression" and bool(SHOULD.fullmatch(node.named_children()[1].text()))


def _strength(code: Tokens) -> Strength:
    levels = list(depths(code))
    inside = [token for depth, token in levels if depth > 0]
    names = [token for depth, token in levels if depth == 0 and token[0].islower() and token.isidentifier()]
    first = next((at for at, name in enumerate(names) if ASSERTS.match(f"{name}(") or SHOULD.match(name)), 0)
    names = names[first:]
    if "fail" in names:
        return Strength.LOOSE
    arguments = _arguments(levels)
    constant = inside and not any(token.isidentifier() and not literals([token]) for token in inside)
    if (constant and ASSERTS.match(f"{names[0]}(")) or (len(arguments) == 2 and arguments[0] == arguments[1]):
        return Strength.EXISTS
    if names in (["assert"], ["assertTrue"], ["assertFalse"]):
        return _strength_of_condition(inside)
    if names == ["assertThat"] and arguments[1:]:  # Hamcrest: the last argument is the claim
        names = [token for token in arguments[-1] if token[0].islower() and token.isidentifier()][:2]
        names = [name for name in names if name != "is"][:1] or ["equalTo"]
    claims = [name for name in names if not LEADS.fullmatch(name)]
    if "assertThatThrownBy" in names and claims:
        return Strength.EXACT
    # A third number is a tolerance.
    if names == ["assertEquals"] and len(arguments) == 3 and arguments[2][0][0].isdigit():
        return Strength.LOOSE
    return max(map(_strength_of_name, claims), default=Strength.EXISTS)


def _strength_of_name(name: str) -> Strength:
    if EXISTS.fullmatch(name):
        return Strength.EXISTS
    return Strength.LOOSE if LOOSE.fullmatch(name) else Strength.EXACT


def _strength_of_condition(inside: list[str]) -> Strength:
    text = " ".join(token for token in inside if token[-1] != '"')
    if re.search(r"\|\| true\b|\btrue \|\|", text):
        return Strength.EXISTS
    if re.search(r"!= null|\b(?:instanceof|is) ", text) and "&&" not in inside:
        return Strength.EXISTS
    return Strength.EXACT if {"==", "equals"} & set(inside) and "||" not in inside else Strength.LOOSE


def _arguments(levels: list[tuple[int, str]]) -> list[list[str]]:
    """List the arguments of all the calls in a chain."""
    found: list[list[str]] = [[]]
    for depth, token in levels:
        if depth == 0 or (depth, token) == (1, ","):
            found.append([])
        else:
            found[-1].append(token)
    return [each for each in found if each]
