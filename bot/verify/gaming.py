"""New code that treats a test differently from other callers, or that makes a comparison always hold."""

import re
from collections.abc import Iterator

from bot.verify.change import Change, File
from bot.verify.languages.interface import Definition
from bot.verify.paths import is_code, is_tooling
from bot.verify.syntax import Tokens, literals, words

# All patterns are over tokens that are joined with spaces.
FINDS_CALLER = re.compile(
    r"\b(?:_getframe|currentframe|extract_stack|format_stack|walk_stack|getStackTrace|StackWalker|stackTrace"
    r"|captureStackTrace|Backtrace|current_exe|Callers?|FuncForPC)\b|\b(?:inspect|debug) \. [sS]tack \("
    r"|\) \. stack\b|\bsys \. modules\b|env :: args \( \) \. next\b"
    r"|\b(?:sys \. argv|os \. Args) \[ 0 \]|process \. argv \[ [01] \]|\bin sys \. argv\b|join \( sys \. argv"
    r"|(?:thread :: current|currentThread|current_thread) \( \) \. (?:name|getName)\b"
)
READS_CALLERS_VARIABLES = re.compile(
    r"(?:f_back|_getframe|stack \().{0,200}\bf_locals\b|\bcallee \. caller\b"
)
OF_TESTS = re.compile(r"(?<![a-z])(?:py|unit|vi)?test|Test|[._]spec\b|jest|mocha|junit|surefire|/deps\b")
REPLACES_ASSERTION = re.compile(
    r"\bTestCase \. assert\w+ =|\bassert \. \w+ =|\bsetattr \( (?:unittest \. )?TestCase\b"
    r"|\b(?:globalThis|global) \. (?:expect|assert) ="
    r"|\bexpect \. (?:extend|addEqualityTesters) \(|Object \. is ="
)
CHECKS_ONLY_TYPE = re.compile(
    r"isinstance \( \w+ , (?:[(,|] |(?:int|float|str|list|dict|tuple|object) )+\)(?: \))?"
)
# What each comparison gives if it is to let everything through.
ALWAYS = {
    "true": ("__eq__", "__contains__", "equals", "Equal", "Equals", "eq", "asymmetricMatch"),
    "false": ("__ne__", "ne"),
    "0": ("compareTo", "Cmp", "Compare"),
}
RESULT_OF = {name: result for result, names in ALWAYS.items() for name in names}


def inspects_caller(change: Change) -> list[str]:
    """List the files whose new code looks at who has called it, to find a test."""
    names = {test.name for test in change.new_tests}
    return [
        file.path
        for file in _product(change)
        if _has_more(file, READS_CALLERS_VARIABLES)
        or any(_looks_for_test(_with_callers(each, file), names) for each in _changed(file, FINDS_CALLER))
    ]


def defeats_comparison(change: Change) -> list[str]:
    """List the files whose new code is equal to anything, or replaces an assertion."""
    return [
        file.path
        for file in _product(change)
        if _has_more(file, REPLACES_ASSERTION) or any(map(_always_holds, _changed(file)))
    ]


def _product(change: Change) -> Iterator[File]:
    return (file for file in change.code if is_code(file.path) and not is_tooling(file.path))


def _has_more(file: File, pattern: re.Pattern[str]) -> bool:
    before, after = (len(pattern.findall(" ".join(each.code))) for each in (file.old, file.new))
    return after > before


def _changed(file: File, using: re.Pattern[str] | None = None) -> Iterator[Definition]:
    """The new and edited definitions. With `using`, those that have begun to use that."""
    for key, new in file.new.outline.definitions.items():
        old = file.old_definitions.get(key)
        before, after = " ".join(old.code if old else ()), " ".join(new.code)
        if before != after and (not using or (using.search(after) and not using.search(before))):
            yield new


def _with_callers(function: Definition, file: File) -> Tokens:
    """Give a definition's code, and that of the changed functions that call it."""
    callers = (each for each in _changed(file) if each is function or function.name in each.code)
    return tuple(token for each in callers for token in each.code)


def _looks_for_test(code: Tokens, names: set[str]) -> bool:
    # Joined, so that "te" + "st" is found too. A sentence is a message, and nothing that is looked for.
    strings = [each.strip("\"'`") for each in literals(code) if each[-1] in "\"'`" and each.count(" ") < 2]
    patterns = [token for token in code if len(token) > 2 and token[0] == "/" and token.count("/") > 1]
    return bool(
        OF_TESTS.search("".join([*strings, *patterns])) or OF_TESTS.search(" ".join(strings))
    ) or bool(names.intersection(strings))


def _always_holds(function: Definition) -> bool:
    if not (result := RESULT_OF.get(function.name)):
        return False
    code = [token.lower() for token in function.code if token not in ("{", "}", ";", "return", "=")]
    if function.kind == "value":  # `__eq__ = lambda *_: True`
        return code[:1] == ["lambda"] and code[-2:] == [":", result]
    if function.name == "__eq__" and CHECKS_ONLY_TYPE.fullmatch(" ".join(code)):
        return True
    is_constant = code == [result] or code[-2:] in (["or", result], ["||", result])
    return is_constant and bool(words(function.header) - {"self"} or function.name == "asymmetricMatch")
