"""Telling when two repos have learned the same lesson, and writing it as a rule for all."""

import re
from datetime import datetime
from difflib import SequenceMatcher

from bot.octospec.documents import document
from bot.octospec.learning import rule_words
from bot.octospec.rules import Rule

ALIKE = 0.8
WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


def is_same_lesson(one: Rule, other: Rule) -> bool:
    """Whether two rules have the same id, or nearly the same words."""
    first, second = (WORD.findall(rule_words(each.text)) for each in (one, other))
    if not (first and second):
        return False
    return one.id == other.id or SequenceMatcher(None, first, second, autojunk=False).ratio() >= ALIKE


def global_file(rule: Rule, name: str, at: datetime) -> str:
    """Write the rule as a file of `global/`, for all paths, since one repo's mean nothing in another."""
    header = {
        "type": "Rule",
        "title": rule.title,
        "description": rule.summary,
        "tags": rule.touches,
        "timestamp": at,
        "id": name,
        "tier": "global",
        "priority": rule.priority,
        "load_bearing": False,
        "inject_when": {"paths": ["**"], "touches": rule.touches},
    }
    return document(header, f"{rule.text}\n")
