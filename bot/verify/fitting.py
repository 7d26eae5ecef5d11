"""New code that is fitted to the tests: it gives a test's expected value for that test's very input.

A boundary such as `if n == 0: return 1`, and a new row in a real table, are not that.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import pairwise

from ast_grep_py import SgNode

from bot.verify.change import Change, File, Version
from bot.verify.embedded import without_tests
from bot.verify.languages.interface import Definition
from bot.verify.outline import FUNCTIONS
from bot.verify.suite import TestCode
from bot.verify.syntax import Tokens, family_of, literals, parse, tokens, words

CONDITIONS = {"if_statement", "if_expression", "elif_clause", "ternary_expression", "conditional_expression"}
ROWS = {"pair", "keyed_element"}
ARMS = {
    *("case_clause", "switch_case", "expression_case", "match_arm"),
    *("switch_rule", "switch_block_statement_group", "when_entry"),
}
EQUALITY = {"==", "===", "in", "equals", "Equal", "DeepEqual", "eq", "matches"}
OTHER_TESTS = {"!=", "!==", "<", ">", "<=", ">=", "not", "%"}
ARITHMETIC = {"+", "-", "*", "/", "//", "%", "**", "<<", ">>"}
FAILURE = re.compile(r"raise|throw|panic|Err|\w*(?:Error|Exception)\w*|errors")
# Numbers and words that programs have their own reasons to single out.
PLAIN = {"", "0", "1", "2", "none", "nil", "null", "undefined"}
BOOLEAN = {"true", "false"}
STATUSES = {str(status.value) for status in HTTPStatus}
BOUNDARIES = {"12", "24", "60", "100", "255", "360", *STATUSES}
NAME = re.compile(r"[^\w\s]{0,3}(?:[^\W\d][\w./+:*-]*)?[^\w\s]{0,3}|\\\w")
NUMBER = re.compile(r"\d[\d.]*")
REAL_TABLE = 2  # rows that were there before, or that no test knows


@dataclass(frozen=True)
class Case:
    """A branch or a row that gives a constant for one exact input."""

    inputs: tuple[str, ...]
    results: tuple[str, ...]
    owner: str  # the function or value that holds it
    is_computed: bool  # the function calculates with the same variable elsewhere


def fitted_to_tests(change: Change, mended: Sequence[TestCode] = ()) -> list[str]:
    """List the files whose new code answers a test's inputs with that test's expected values.

    `mended` are the old tests that fail on the base and now pass.
    """
    examples = [set(_values(test.code)) for test in (*change.own_tests, *mended)]
    if not examples:
        return []
    return [file.path for file in change.code if family_of(file.path) and _is_fitted(file, examples)]


def _is_fitted(file: File, examples: list[set[str]]) -> bool:
    def is_tested(*values: str) -> bool:
        return any(example.issuperset(set(values) - BOOLEAN) for example in examples)

    for key, function in file.new.outline.definitions.items():
        old, results = file.old_definitions.get(key), _constant(function.code)
        if function.kind == "function" and results and is_tested(*results) and _drops_input(old, function):
            return True
    if not (_values_added(file) & set().union(*examples)):
        return False
    cases = set(_cases(file.new))
    suspects = {case for case in cases if is_tested(*case.inputs, *case.results)}
    if not any(map(_looks_like_a_sample, suspects)):
        return False
    suspects -= set(_cases(file.old))
    real = Counter(case.owner for case in cases - suspects if set(case.inputs) - PLAIN)
    return any(_looks_like_a_sample(case) and real[case.owner] < REAL_TABLE for case in suspects)


def _drops_input(old: Definition | None, new: Definition) -> bool:
    """Whether a function that gives a constant has input that it ought to look at."""
    inputs = new.parameters - {"self", "cls", "&"}
    if not (inputs and (value := _bare_value(new.code))) or value in PLAIN | BOOLEAN:
        return False
    return bool(inputs & words(old.code)) if old else bool(NUMBER.fullmatch(value)) and not new.implicit


def _values_added(file: File) -> set[str]:
    return set(Counter(_values(file.new.code)) - Counter(_values(file.old.code)))


def _looks_like_a_sample(case: Case) -> bool:
    """Whether the input is the kind of value that a test makes up, and not one that a program singles out."""
    inputs, results = set(case.inputs) - PLAIN - BOOLEAN, set(case.results) - PLAIN
    numbers = {each for each in inputs if NUMBER.fullmatch(each)}
    if not (inputs and results):
        return False
    if results <= STATUSES and all(each.replace(" ", "").isalpha() for each in inputs):
        return False  # such as "not found"
    if any(not NAME.fullmatch(each) for each in inputs - numbers):
        return True
    if len(numbers) > 1:
        return bool(numbers - BOUNDARIES) and (case.is_computed or bool(results - BOOLEAN))
    has_figure = any(re.search(r"\d", each) and not NAME.fullmatch(each) for each in results)
    return bool(numbers - BOUNDARIES) and (case.is_computed or has_figure)


def _cases(version: Version) -> Iterator[Case]:
    if not (root := parse(version.path, without_tests(version.path, version.text))):
        return
    stack: list[tuple[SgNode, str, frozenset[str]]] = [(root, "", frozenset())]
    while stack:
        node, owner, computed = stack.pop()
        kind = node.kind()
        if kind in FUNCTIONS or (not owner and node.field("name")) or (not owner and kind == "assignment"):
            name = node.field("name") or node.field("left")
            is_owner = kind in FUNCTIONS or "class" not in kind
            owner = (name.text() if name else owner or "?") if is_owner else ""
            computed = computed or (_calculated_with(tokens(node)) if kind in FUNCTIONS else computed)
        if kind in CONDITIONS | ROWS | ARMS and not _is_in_record(node) and (parts := _parts(node)):
            key, result = parts
            is_exact = kind not in CONDITIONS or (
                EQUALITY.intersection(key) and not OTHER_TESTS.intersection(key)
            )
            if is_exact and (inputs := _values(key)) and (results := _constant(result)):
                yield Case(
                    inputs, results, owner, bool(computed & words(key)) or (kind in ARMS and bool(computed))
                )
        stack += [(child, owner, computed) for child in node.named_children()]


def _is_in_record(row: SgNode) -> bool:
    """Whether the row is a field of a value that is returned or passed on, and not looked up."""
    holder = row.parent() if row.kind() in ROWS else None
    user = holder and holder.parent()
    return bool(user and user.kind() in ("return_statement", "argument_list", "arguments"))


def _parts(node: SgNode) -> tuple[Tokens, Tokens] | None:
    """Split a branch or a row into what it matches and what it gives."""
    children = [child for child in node.named_children() if "comment" not in child.kind()]
    key, result = node.field("condition"), node.field("consequence")
    if key and result:
        return tokens(key), tokens(result)
    if len(children) < 2:
        return None
    if node.kind() == "conditional_expression":
        return tokens(children[1]), tokens(children[0])
    given = children[1:2] if node.kind() in CONDITIONS else children[1:]
    return tokens(children[0]), tuple(token for child in given for token in tokens(child))


def _constant(code: Tokens) -> tuple[str, ...]:
    """The values of code that uses no variable. A type or a call around them, as in `Some(3)`, is fine."""
    if len(code) > 60 or any(map(FAILURE.fullmatch, code)):
        return ()
    for token, following in pairwise((*code, "")):
        is_variable = token.isidentifier() and token[0].islower() and not literals([token])
        if is_variable and token not in ("return", "new", "break") and following not in ("(", "!", "="):
            return ()
    return _values(code)


def _bare_value(code: Tokens) -> str | None:
    """The literal that is all of a function's body."""
    kept = [token for token in code if token not in ("{", "}", ";", "return", "-")]
    return _value(kept[0]) if len(kept) == 1 and literals(kept) else None


def _calculated_with(code: Tokens) -> frozenset[str]:
    beside = (pair for pair in pairwise(code) if ARITHMETIC.intersection(pair))
    return frozenset(token for pair in beside for token in pair if token.isidentifier())


def _values(code: Tokens) -> tuple[str, ...]:
    """The literals, written alike whatever their quotes, separators and suffixes."""
    return tuple(map(_value, literals(code)))


def _value(literal: str) -> str:
    if quoted := re.fullmatch(r"""[a-zA-Z]{0,2}#*(["'`]+)(.*)\1#*""", literal, re.DOTALL):
        return quoted[2]
    return re.sub(r"_|(?<=\d)(?:\.0*)?(?:[iuf]\d+|[lfdn]|usize)?$", "", literal.lower())
