"""The head's names with none of its new behaviour, for tests that can't even load on the base."""

import re
import textwrap
from collections.abc import Callable, Iterator
from itertools import pairwise

from bot.verify.change import Change, File, Version
from bot.verify.languages import language_of
from bot.verify.languages.interface import Definition
from bot.verify.syntax import Edit, depths, family_of, literals, splice, words

# A zero that can also be measured, indexed and called, so that only a claim about its value fails.
PYTHON_ZERO = (
    '(lambda: "".__class__.__class__("Zero", ((0).__class__,), {"__eq__": lambda *_: False, '
    '"__ne__": lambda *_: True, "__hash__": lambda _: 0, "__len__": lambda _: 0, '
    '"__iter__": lambda _: ().__iter__(), '
    '"__getitem__": lambda z, _: z, "__getattr__": lambda z, _: z, "__call__": lambda z, *_, **__: z})())()'
)
DOCSTRING = re.compile(r"r?(\"{3}|'{3}).*?\1", re.DOTALL)
RUST_ZEROS = re.compile(
    r"[iuf](?:\d+|size)$|(?:bool|char|String|Duration|PathBuf|Vec|Option|\w+Map|\w+Set)\b|&.*(?:str|\])$"
)


def new_names(change: Change) -> set[str]:
    """The functions, types, values and parameters that only the head has. One that moved is not new."""
    names: set[str] = set()
    gone = {
        old.name
        for file in change.code
        for key, old in file.old_definitions.items()
        if key not in file.new.outline.definitions
    }
    for file in change.code:
        old = file.old_definitions
        for key, new in file.new.outline.definitions.items():
            names |= new.parameters - old[key].parameters if key in old else {new.name} - gone
    return names


def idle_parameters(change: Change) -> list[str]:
    """New parameters of functions whose body is as it was, and so can't use them."""
    return sorted(
        name
        for file in change.code
        for key, new in file.new.outline.definitions.items()
        if (old := file.old_definitions.get(key)) and new.body and new.code == old.code
        for name in new.parameters - old.parameters
    )


def emptied(change: Change) -> Iterator[dict[str, Version | str]]:
    """Yield ways to take the behaviour out of the head. Each is for when the one before doesn't build."""
    # Code that we can't read, and data, go back to what they were.
    unread: dict[str, Version | str] = {
        file.path: file.old for file in change.code if not family_of(file.path) and file.old.exists
    }
    plan = _Plan(change)
    tried = []
    for edit in (plan.undo, plan.empty_new, plan.empty_changed, plan.empty_any_way):
        if (texts := plan.apply(edit)) and texts not in tried:
            tried.append(texts)
            yield unread | texts
    if not tried and (files := unread | plan.apply(plan.zero_value)):
        yield files


def without_function_changes(change: Change) -> Iterator[dict[str, str]]:
    """Yield ways to take the behaviour out of the head's functions, and keep its values and docstrings."""
    plan = _Plan(change)

    def undo(file: File, old: Definition | None, new: Definition) -> str | None:
        body = plan.undo(file, old, new) if new.kind == "function" else None
        docstring = DOCSTRING.match(new.body) if family_of(file.path) == "python" else None
        return f"{docstring[0]}\n{' ' * new.column}{body}" if body and docstring else body

    return filter(None, map(plan.apply, (undo, plan.empty_changed)))


class _Plan:
    def __init__(self, change: Change) -> None:
        self.files = [file for file in change.code if family_of(file.path)]
        self.names = new_names(change)
        pairs = [
            (old, file.new.outline.definitions.get(key))
            for file in self.files
            for key, old in file.old_definitions.items()
        ]
        self.moved = {old.code for old, new in pairs if not new}
        kept = {new.name for file in self.files for new in file.new.outline.definitions.values()}
        # Old code that uses these would no longer build.
        self.unusable = {old.name for old, _ in pairs} - kept | {
            old.name
            for file in self.files
            for key, old in file.old_definitions.items()
            if (new := file.new.outline.definitions.get(key)) and not _takes_old_calls(file, old, new)
        }
        self.run_on_load = {name for file in self.files for name in file.new.outline.run_on_load}

    def apply(self, edit: Callable[[File, Definition | None, Definition], str | None]) -> dict[str, str]:
        texts = {}
        for file in self.files:
            edits: list[Edit] = []
            for key, new in file.new.outline.definitions.items():
                old = file.old_definitions.get(key)
                differs = old.code != new.code if old else new.code not in self.moved
                if differs and new.kind != "type" and (body := edit(file, old, new)) is not None:
                    edits.append((*new.where, body))
            if edits:
                texts[file.path] = splice(file.new.text, edits)
        return texts

    def undo(self, file: File, old: Definition | None, new: Definition) -> str | None:
        """Make new functions do nothing, and the others what they did before."""
        if not old or old.kind != new.kind:
            return _empty(file, new)
        used = words(old.code)
        if used & self.unusable - {old.name}:
            return None
        gone = (file.old.outline.outside - file.new.outline.outside) | (old.parameters - new.parameters)
        if new.kind == "value":
            # A list of exports or handlers must keep the new names.
            fits = old.body and new.body and not used & gone and not words(new.code) & self.names
            return old.body if fits else None
        if new.inputs is not None and (used & gone or _sets_more(old, new)):
            return _empty(file, new)
        typed = family_of(file.path) != "python"
        if used & gone or (typed and old.results != new.results):
            return _empty(file, new)
        return _restore(file.path, old, new)

    def empty_new(self, file: File, old: Definition | None, new: Definition) -> str | None:
        return None if old or new.name in self.run_on_load else _empty(file, new)

    def empty_changed(self, file: File, old: Definition | None, new: Definition) -> str | None:
        return None if new.name in self.run_on_load else _empty(file, new)

    def empty_any_way(self, file: File, old: Definition | None, new: Definition) -> str | None:
        """Empty functions by making them panic, since a Rust type need not have a zero."""
        if family_of(file.path) != "rust" or new.kind != "function":
            return None
        return f"{{ if true {{ panic!() }} else {new.body} }}"

    def zero_value(self, file: File, old: Definition | None, new: Definition) -> str | None:
        if old or new.kind != "value" or not (values := literals(new.code)) or new.name.startswith("__"):
            return None
        flipped = {"true": "false", "false": "true", "True": "False", "False": "True", "0": "1"}
        shape = r""""(?:[^"\\\n]|\\.)+"|'[^'\n]{2,}'|\b(?:\d[\d_]*(?=[LlFfDd]?\b)|(?:[Tt]rue|[Ff]alse)\b)"""
        zeroed = re.sub(shape, lambda it: flipped.get(it[0], "0" if it[0][0].isdigit() else '""'), new.body)
        return zeroed if values and zeroed != new.body else None


def _takes_old_calls(file: File, old: Definition, new: Definition) -> bool:
    if family_of(file.path) in ("go", "rust") or file.path.endswith(".java"):
        return (len(old.header), old.results) == (len(new.header), new.results)
    return _required(new) <= _required(old) and len(new.parameters) >= len(old.parameters)


def _required(function: Definition) -> int:
    outer = " ".join(token for depth, token in depths(function.header) if depth == 1)
    return sum(bool(part.strip()) and not re.search(r"[=?*]|\.\.\.", part) for part in outer.split(","))


def _restore(path: str, old: Definition, new: Definition) -> str:
    """Bring back a function's old body.

    In typed languages the new body stays too, unreached, so that what it imports is still used.
    """
    family = family_of(path)
    if language_of(path):
        return old.body
    if family == "python":
        body = textwrap.dedent(" " * old.column + old.body)
        return old.body if old.column == new.column else textwrap.indent(body, " " * new.column).lstrip()
    if family != "js":
        return f"{{\nif true {old.body} else {new.body}\n}}"
    if new.name == "constructor" or not (old.body.startswith("{") and new.body.startswith("{")):
        return old.body
    return f"{{ if (Math.PI) {old.body} else {new.body} }}"


def _sets_more(old: Definition, new: Definition) -> bool:
    """Whether a constructor's old body might leave a new final field without a value."""
    before, after = (
        {a for a, b in pairwise(each.code) if b == "=" or (a, b) == ("this", "(")} for each in (old, new)
    )
    return not after <= before


def _empty_constructor(file: File, new: Definition) -> str | None:
    """Empty a constructor. It must still set every final field, so each new input becomes a zero."""
    olds = [each for each in file.old_definitions.values() if each.name == new.name]
    known = {name for old in olds for name in old.parameters | set(literals(old.code))}
    given = new.parameters - known
    # Literals only where no parameter is new: they may be the defaults that old callers rely on.
    edits = [
        (start, end, zero)
        for name, (start, end, zero) in new.inputs or ()
        if name in given or not (given or name or new.body[start:end] in known)
    ]
    return splice(new.body, edits) if edits else None


def _empty(file: File, function: Definition) -> str | None:
    """Make a function return a zero. If it threw, even a test that asserts nothing would notice."""
    path, family, body = file.path, family_of(file.path), function.body
    if function.kind != "function":
        return None
    if function.inputs is not None:
        return _empty_constructor(file, function)
    if language := language_of(path):
        return language.empty(function)
    if family == "python":
        zero = PYTHON_ZERO if function.returns_value and not function.name.startswith("__") else "None"
        return f"return {zero}; {body}" if "\n" not in body and ":" not in body else _before(zero, function)
    if family == "go":
        zeros = ", ".join(_go_zero(result) for result in function.results)
        return f"{{\nif true {{\nreturn {zeros}\n}} else {body}\n}}"
    if family == "rust":
        value = _rust_zero(function.results[0] if function.results else "()")
        return value and f"{{ if true {{ {value} }} else {body} }}"
    if "super" in function.code and function.name == "constructor":
        return None
    cast = " as never" if re.search(r"\.[cm]?tsx?$", path) else ""
    if not body.startswith("{"):
        return f"(Math.PI ? (0{cast}) : ({body}))"
    return f"{{ if (Math.PI) return{f' 0{cast}' if function.returns_value else ''}; {body[1:]}"


def _before(zero: str, function: Definition) -> str:
    # The old body stays behind the return, so that a generator is still one.
    return f"return {zero}\n{' ' * function.column}{function.body}"


def _go_zero(result: str) -> str:
    # A nil pointer would crash a test that merely calls a method on it.
    return f"new({result[1:]})" if result.startswith("*") else f"*new({result})"


def _rust_zero(result: str) -> str | None:
    if fallible := re.fullmatch(r"(?:\w+::)*Result(?:<(.*)>)?", result, re.DOTALL):
        inner = re.match(r"\(\)|[^,<]*(?:<.*?>)?", fallible[1] or "()")
        return (value := _rust_zero(inner[0] if inner else "")) and f"Ok({value})"
    parts = result.strip("()").split(",") if result.startswith("(") else [result]
    return "Default::default()" if all(RUST_ZEROS.match(part.strip() or "bool") for part in parts) else None
