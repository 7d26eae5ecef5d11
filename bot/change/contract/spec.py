"""Reading SPEC.md, and adding to it without touching what a person wrote."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.change.contract.files import criterion_item, one_line
from bot.change.contract.terms import Terms
from bot.domain.plan import Criterion
from bot.domain.problems import Stop

# The scripts find a criterion's command by the same words.
CHECK = re.compile(r"(?:^|(?<=\s))[*_(]*Check[*_]*\s*[:：][*_]*\s*(?!.*\n\s*Check:)", re.IGNORECASE)
CODE = re.compile(r"(`+)(.+?)(?<!`)\1(?!`)")
NO_COMMAND = ("", "none yet", "see tasks.json")


@dataclass(frozen=True)
class Spec:
    text: str
    sections: dict[str, list[SyntaxTreeNode]]

    @classmethod
    def of(cls, text: str) -> "Spec":
        sections: dict[str, list[SyntaxTreeNode]] = {}
        nodes: list[SyntaxTreeNode] = []
        for node in SyntaxTreeNode(MarkdownIt().parse(text)).children:
            if node.type == "heading":
                nodes = sections.setdefault(_key(_words(node)), [])
            else:
                nodes.append(node)
        for name in ("Goal", "Success Criteria"):
            if _key(name) not in sections:
                raise Stop("contract.no_section", name=name)
        return cls(text, sections)

    @property
    def terms(self) -> Terms:
        """Give the terms without the subtasks, which TASKS.json holds."""
        if not (goal := " ".join(self._points("Goal"))):
            raise Stop("contract.no_section", name="Goal")
        written = [int(item.info) for item in self._items if item.info]
        if written != list(range(1, len(written) + 1)) and set(written) != {1}:
            raise Stop("contract.misnumbered", numbers=written)
        return Terms(
            goal=goal,
            criteria=[_criterion(number, item) for number, item in enumerate(self._items, 1)],
            subtasks=[],
            constraints=self._points("Constraints"),
            non_goals=self._points("Non-Goals"),
        )

    def with_criterion(self, number: int, criterion: Criterion) -> "Spec":
        """Put a criterion in place of the one of that number, or after the last."""
        lines, items = self.text.split("\n"), self._items
        if not items:
            raise Stop("contract.no_criteria")
        start, end = items[min(number, len(items)) - 1].map or (0, 0)
        while not lines[end - 1].strip():
            end -= 1
        item = criterion_item(number, criterion.text, criterion.check)
        lines[start if number <= len(items) else end : end] = [item]
        return Spec.of("\n".join(lines))

    @property
    def _items(self) -> list[SyntaxTreeNode]:
        nodes = self.sections[_key("Success Criteria")]
        for node in nodes:
            # What is in no list item would be dropped without a word.
            stray = node.type != "ordered_list" and CHECK.search(_words(node) or node.content)
            if stray and node.type != "html_block":
                raise Stop("contract.stray_check", line=(node.map or [0])[0] + 1)
        return [item for node in nodes if node.type == "ordered_list" for item in node.children]

    def _points(self, section: str) -> list[str]:
        nodes = self.sections.get(_key(section), [])
        parts = [part for node in nodes for part in (node.children if "list" in node.type else [node])]
        return [text for part in parts if (text := one_line(_words(part))) not in ("", "None.")]


def _criterion(number: int, item: SyntaxTreeNode) -> Criterion:
    words = _words(item)
    if not (labels := list(CHECK.finditer(words))):
        return Criterion(text=one_line(words))
    label = next((each for each in labels if CODE.match(words, each.end())), labels[-1])
    text, rest = one_line(words[: label.start()]), words[label.end() :]
    if code := CODE.match(rest):
        if CODE.search(rest, code.end()):
            raise Stop("contract.bare_check", number=number)
        return Criterion(text=text, check=code[2].strip())
    if rest.strip(" .").lower() not in NO_COMMAND or any(each.type == "fence" for each in item.walk()):
        raise Stop("contract.bare_check", number=number)
    return Criterion(text=text)


def _words(node: SyntaxTreeNode) -> str:
    return "\n".join(each.content for each in node.walk() if each.type == "inline")


def _key(heading: str) -> str:
    return re.sub("[^a-z]", "", heading.lower()).removesuffix("s")
