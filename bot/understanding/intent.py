"""Tells a change from read-only work and from talk. In doubt it is not a change."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from bot.understanding.models import Kind
from bot.understanding.prose import Clause
from bot.understanding.vocabulary import HAN, REPO, cues, verbs

_HAN = re.compile(f"[{HAN}]")
_FIRST_WORD = re.compile(r"[a-z][a-z-]*(?![\w'./])", re.ASCII)
_ARTICLE = re.compile(r" (?:the|an?|all|every) ")


class Ask(Enum):
    EDIT = auto()
    BEHAVIOUR = auto()  # "show a toast": a change only if it is about code
    LOOK = auto()
    ONBOARD = auto()


def read_intent(prose: str, clauses: Sequence[Clause], *, has_default: bool) -> tuple[Kind, Clause | None]:
    """Return the kind of work, or chat, and the clause that asks for it."""
    asks = _asks(prose, clauses)
    if cues.TAKEN_BACK.search(prose) or _is_musing(clauses, asks):
        return Kind.CHAT, None
    if not asks:
        return Kind.INSPECT if _wants_explaining(prose, clauses, has_default) else Kind.CHAT, None
    first, opening = asks[0]
    if first is Ask.ONBOARD:
        return Kind.ONBOARD, opening
    if cues.READ_ONLY.search(prose):
        looks = any(ask is Ask.LOOK for ask, _ in asks)
        return Kind.CHAT if not looks and cues.NOT_YET.search(prose) else Kind.INSPECT, opening
    if first is not Ask.LOOK:
        return Kind.CHANGE, opening
    # After "review PR 12:" comes the PR's title, which only sounds like an order.
    titled = verbs.OF_PULL_REQUEST.search(opening.whole)
    edits = any(
        verbs.AND_EDIT.search(clause.whole) or (ask is Ask.EDIT and (clause.polite or not titled))
        for ask, clause in asks
    )
    return Kind.CHANGE if edits else Kind.INSPECT, opening


def _asks(prose: str, clauses: Sequence[Clause]) -> list[tuple[Ask, Clause]]:
    asks = []
    reported = planned = False
    for clause in clauses:
        reported = reported or bool(cues.REPORTED.search(clause.whole))
        ours = clause.polite or not (reported or (planned and REPO not in clause.whole))
        planned = planned or bool(cues.OWN_PLAN.match(clause.whole))
        ask = _ask_of(clause) if ours else None
        if ask in (Ask.BEHAVIOUR, Ask.LOOK) and not _is_about_code(ask, clause, prose):
            continue
        if ask:
            asks.append((ask, clause))
    return asks


def _is_about_code(ask: Ask, clause: Clause, prose: str) -> bool:
    if ask is Ask.LOOK:
        return bool(verbs.CODE_WORD.search(prose) or verbs.ONLY_OF_CODE.search(prose))
    if (
        cues.HEADING.match(prose)
        or verbs.CODE_WORD.search(clause.whole)
        or verbs.CODE_WORD.search(clause.core)
    ):
        return True
    # The clause leans on a report before it: "... is broken, please handle it", "..., it should exit".
    follows_report = clause.polite and cues.SYMPTOM.search(prose)
    wished = clause.core.removeprefix("it should ").partition(" ")[0] in verbs.BEHAVE - verbs.OF_OUTAGES
    return REPO in prose and bool(follows_report or (clause.core.startswith("it should ") and wished))


def _is_musing(clauses: Sequence[Clause], asks: Sequence[tuple[Ask, Clause]]) -> bool:
    """An idea or a call for opinions, with no direct request beside it."""
    if any(clause.polite or (ask is Ask.LOOK and REPO in clause.whole) for ask, clause in asks):
        return False
    for clause in clauses:
        if any(clause is asking for _, asking in asks):
            if not _HAN.search(clause.core):
                return bool(cues.DISCLAIMER.search(clauses[-1].whole))
            return any(cues.DISCLAIMER.search(other.whole) for other in clauses)
        if cues.MUSING.search(clause.whole) or cues.OPINION.search(clause.whole):
            return not any(REPO in asking.whole for _, asking in asks)
    return False


def _wants_explaining(prose: str, clauses: Sequence[Clause], has_default: bool) -> bool:
    """A question about the code, or a bug report with no ask: look, but change nothing."""
    named = REPO in prose
    if cues.LOOK_AT_LINK.search(prose):
        return True
    for clause in clauses:
        if cues.SMALL_TALK.search(clause.whole):
            continue
        if named and (cues.QUESTION.search(clause.core) or cues.QUESTION.search(clause.whole)):
            return True
        if has_default and cues.HOW_IT_WORKS.search(clause.core) and verbs.CODE_WORD.search(clause.core):
            return True
    return named and bool(cues.SYMPTOM.search(prose)) and not cues.NEWS.search(prose)


def _ask_of(clause: Clause) -> Ask | None:
    core = clause.core
    if negation := cues.NEGATION.match(core):
        unwanted = cues.UNWANTED_BEHAVIOUR.match(core[negation.end() :].lstrip())
        return Ask.BEHAVIOUR if unwanted and not cues.NOT_YET.search(clause.whole) else None
    if cues.CAN_WE_HAVE.match(clause.whole) or (cues.ZH_UNWANTED.search(core) and not clause.question):
        return Ask.BEHAVIOUR
    if verbs.ONBOARD.match(core) and not cues.STATEMENT.match(core):
        return None if cues.ZH_ENDS_STATEMENT.search(core) or core.endswith("了吗") else Ask.ONBOARD
    if verbs.NOT_CODE.match(core):
        return None
    return _chinese_ask(clause) if _HAN.search(core) else _english_ask(clause)


def _english_ask(clause: Clause) -> Ask | None:
    core = clause.core
    if not clause.polite and cues.STATEMENT.match(core) and not verbs.ASKS_ABOUT.match(core):
        return _requirement(clause)
    if verbs.LOOK.match(core):
        return Ask.BEHAVIOUR if verbs.GUARD.match(core) else Ask.LOOK
    first = _FIRST_WORD.match(core)
    verb, rest = (first[0], core[first.end() :]) if first else ("", core)
    forms = {verb, verb.removeprefix("re-"), verb.removeprefix("auto-")}
    if clause.polite and verb.endswith("ing"):  # "would you mind adding"
        forms |= {verb[:-3], verb[:-3] + "e", verb[:-4]}
    if forms & verbs.EDIT:
        # On its own, "update:" is a heading.
        return Ask.EDIT if rest or clause.polite or verb in verbs.CONVENTIONAL else None
    if verb in verbs.CONVENTIONAL and not rest:
        return Ask.EDIT
    if forms & verbs.BEHAVE and rest:
        return Ask.BEHAVIOUR
    if verb and verb not in verbs.NOT_ORDERS and not verb.endswith(("ed", "ing", "s", "ly")):
        # An unlisted verb: "octo-web: underline the links".
        if clause.polite and REPO in clause.whole and (_ARTICLE.match(rest) or verb in ("a", "an")):
            return Ask.BEHAVIOUR
        if _ARTICLE.match(rest) and verbs.CODE_WORD.search(rest.replace(REPO, "")) and not clause.question:
            return None if cues.HAS_FINITE_VERB.search(rest) else Ask.BEHAVIOUR
    return _requirement(clause)


def _requirement(clause: Clause) -> Ask | None:
    """Some ask without an order: "the button should be blue", or "we need a dark mode"."""
    if clause.question or cues.QUESTION.search(clause.core) or cues.MUSING.search(clause.whole):
        return None
    if cues.OPINION.search(clause.whole) or cues.NOT_A_WISH.search(clause.whole):
        return None
    return Ask.BEHAVIOUR if cues.WISH.match(clause.core) or cues.REQUIREMENT.search(clause.core) else None


def _chinese_ask(clause: Clause) -> Ask | None:
    core, polite = clause.core, clause.polite
    if inner := cues.ZH_INNER_POLITE.search(core):  # "这个问题帮忙修下"
        core, polite = core[inner.end() :], True
    if wish := cues.WISH.match(core):
        core = core[wish.end() :]
    found = [
        (verb, ask)
        for pattern, ask in (
            (verbs.ZH_LOOK, Ask.LOOK),
            (verbs.ZH_EDIT, Ask.EDIT),
            (verbs.ZH_BEHAVE, Ask.BEHAVIOUR),
        )
        for verb in pattern.finditer(core)
        if _is_chinese_order(core, verb, polite)
    ]
    if not found:
        return _english_ask(clause)
    # An opening verb governs the clause. Otherwise the object came first, and may hold "检查" as a noun.
    earliest = min(found, key=lambda pair: pair[0].start())
    edits = [pair for pair in found if pair[1] is Ask.EDIT and pair[0].start() >= earliest[0].end()]
    verb, ask = edits[0] if edits and earliest[0].start() else earliest
    if ask is Ask.LOOK:
        return ask
    if not polite and (
        clause.question or cues.QUESTION.search(core) or cues.OPINION.search(core[: verb.end()])
    ):
        return None
    if polite and cues.HOW_IT_WORKS.search(core[: verb.start()]):
        return None
    return ask


def _is_chinese_order(core: str, verb: re.Match[str], polite: bool) -> bool:
    before, after = core[: verb.start()].strip(), core[verb.end() :].strip()
    if cues.ZH_AFTER_STATEMENT.match(after) and not (
        after in ("了", "掉了") and (polite or before.startswith("把"))
    ):
        return False
    if cues.ZH_SPEAKER.search(before) or cues.MUSING.search(before) or cues.ZH_NOT_BEFORE.search(before):
        return False
    marked = bool(verbs.ZH_ORDER.match(after) or verbs.ZH_ORDER.fullmatch(verb[0][-1]) or verb[0][-1] == "一")
    object_first = bool(cues.ZH_OBJECT_FIRST.match(before))
    if (
        not polite
        and cues.ZH_ENDS_STATEMENT.search(after)
        and not (before.startswith("把") and len(after) < 3)
    ):
        return False
    if polite or marked:
        return True
    if (
        cues.ZH_ENDS_SYMPTOM.search(after)
        and verb.re is not verbs.ZH_LOOK
        and not cues.ZH_REPAIR.match(verb[0])
    ):
        return False  # "删除消息会报错" describes a bug
    if cues.ZH_CONDITION.search(before) and verb[0] in verbs.ZH_SAFEGUARD:
        return True
    return not before or object_first or (verb[0] in verbs.ZH_ADD and len(after) > 1)
