"""Pairing a test with its later self, and telling whether that asks for less."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from bot.verify.assertions import Assertion, probes_of
from bot.verify.languages.interface import Strength
from bot.verify.suite import TestCode
from bot.verify.syntax import LITERAL, Tokens, literals

# A test that was both renamed and edited is compared with this many of the new ones.
MAX_COMPARED = 200
EXPECTS_ERROR = re.compile(
    r"raises|assertRaises\w*|toThrow\w*|throws|rejects|assertThrows\w*|assertFailsWith"
)


def pair(old: Sequence[TestCode], new: Sequence[TestCode]) -> dict[TestCode, TestCode]:
    """Each old test with the one that it became, perhaps under another name or in another file."""
    pairs: dict[TestCode, TestCode] = {}
    free = dict.fromkeys(new)
    keys: list[Callable[[TestCode], object]] = [
        lambda test: (test.name, test.scope, test.path, test.body),
        lambda test: (test.name, test.scope, test.path),
        lambda test: test.body,
        lambda test: test.name,
    ]
    for key in keys:
        by_key: dict[object, list[TestCode]] = {}
        for test in reversed(free):
            by_key.setdefault(key(test), []).append(test)
        for before in old:
            if before not in pairs and (same := by_key.get(key(before))):
                pairs[before] = same.pop()
                del free[pairs[before]]
    for rule in (_asks_the_same, _differs_in_names_only, _has_the_same_values):
        for before in (test for test in old if test not in pairs):
            if after := next((test for test in islice(free, MAX_COMPARED) if rule(before, test)), None):
                pairs[before] = after
                del free[after]
    return pairs


def was_absorbed(old: TestCode, new: Sequence[TestCode]) -> bool:
    """Whether all of a test's assertions went into other tests: it was split or merged."""
    kept = {each.code for test in new for each in test.assertions if not each.guarded}
    inputs = {call for test in new for call in probes_of(test.code)}
    return (
        bool(old.assertions)
        and {each.code for each in old.assertions} <= kept
        and probes_of(old.body) <= inputs
    )


def loosened(old: TestCode, new: TestCode, added: Sequence[TestCode] = ()) -> str | None:
    """How `new` asks for less, if it does. What moved into an `added` test is not lost."""
    before, after = ({each.code: each for each in test.assertions} for test in (old, new))
    if any(after[code].guarded and not each.guarded for code, each in before.items() if code in after):
        return "guarded"
    lost = [each for code, each in before.items() if code not in after]
    gained = [each for code, each in after.items() if code not in before]
    for each in lost:
        successors = [successor for successor in gained if successor.probes == each.probes]
        if (
            successors
            and (each.probes or len(lost) == 1)
            and all(_is_weaker(successor, each) for successor in successors)
        ):
            return "weaker"
    now_fails = any(map(_expects_error, gained)) and not any(map(_expects_error, old.assertions))
    if now_fails and probes_of(new.body) <= probes_of(old.body):
        return None  # An error is the whole result, so nothing else is left to assert.
    moved = {each.code for test in added for each in test.assertions} - after.keys()
    remaining = [*new.assertions, *(each for each in lost if each.code in moved)]
    # Several assertions may have become one loop over a table.
    tabled = max(0, len(new.rows) - len(old.rows)) if lost and new.assertions else 0
    for strength in Strength:
        if _count(remaining, strength) + tabled < _count(old.assertions, strength):
            return "fewer"
    moved_rows = {row for test in added for row in test.rows} & (set(old.rows) - set(new.rows))
    return "rows" if len(new.rows) + len(moved_rows) < len(old.rows) else None


def avoids_input(old: TestCode, new: TestCode) -> bool:
    """Whether an input is no longer tried: its case was swapped, not given a new expectation."""
    new_rows = set(new.rows) - set(old.rows)
    if any(not any(_same_case(row, other) for other in new_rows) for row in set(old.rows) - set(new.rows)):
        return True
    tried = probes_of(new.code)
    shapes = {_shape(call) for call in tried}
    return any(
        each.probes
        and each.probes.isdisjoint(tried)
        and all(_shape(call) in shapes for call in each.probes)
        # With no literal beside the call, the call may be the expected value.
        and len(literals(each.code)) > max(len(literals(call)) for call in each.probes)
        for each in old.assertions
    )


def same_expectations(old: TestCode, new: TestCode) -> bool:
    return _expected(old) <= set(literals(new.code))


def only_values_changed(before: str, after: str) -> bool:
    """Whether each removed line has a successor with one value changed. For languages we can't parse."""
    old, new = (
        {tuple(re.findall(r""""[^"]*"|'[^']*'|\w+|\S""", line)) for line in text.splitlines()}
        for text in (before, after)
    )
    return all(
        any(_shape(line) == _shape(successor) and _distance(line, successor) == 1 for successor in new - old)
        for line in old - new
        if line and line[0] not in "#/"
    )


def _expected(test: TestCode) -> set[str]:
    parts = [*(each.code for each in test.assertions), *test.rows]
    return {value for part in parts for value in literals(part)}


def _asks_the_same(old: TestCode, new: TestCode) -> bool:
    inputs = probes_of(old.body)
    return bool(inputs) and len(inputs & probes_of(new.body)) >= 0.8 * len(inputs)


def _has_the_same_values(old: TestCode, new: TestCode) -> bool:
    """Whether a rewritten test has so many of the same values that it is no accident."""
    return len(old.assertions) >= 3 and len(_expected(old)) >= 5 and _expected(old) <= _expected(new)


def _differs_in_names_only(old: TestCode, new: TestCode) -> bool:
    return len(old.body) == len(new.body) and all(
        a == b or (a.isidentifier() and b.isidentifier() and not literals([a, b]))
        for a, b in zip(old.body, new.body, strict=True)
    )


def _expects_error(assertion: Assertion) -> bool:
    is_exact = assertion.strength is Strength.EXACT and not assertion.guarded
    return is_exact and any(map(EXPECTS_ERROR.fullmatch, assertion.code))


def _is_weaker(new: Assertion, old: Assertion) -> bool:
    if new.strength == old.strength == Strength.LOOSE:
        return any(now > then for now, then in zip(new.slack, old.slack, strict=True))
    return new.strength < old.strength


def _count(assertions: Sequence[Assertion], strength: Strength) -> int:
    return sum(each.strength >= strength and not each.guarded for each in assertions)


def _same_case(old: Tokens, new: Tokens) -> bool:
    values = Counter(literals(old))
    return 2 * (values & Counter(literals(new))).total() >= values.total()


def _shape(code: Tokens) -> Tokens:
    return tuple("_" if LITERAL.match(token) else token for token in code)


def _distance(old: Tokens, new: Tokens) -> int:
    return sum(a != b for a, b in zip(old, new, strict=True))
