"""Tells a change from read-only work and from talk. In doubt it is not a change."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from bot.understanding.models import Kind
from bot.understanding.prose import Clause
from bot.understanding.vocabulary import HAN, REPO, cues, orders, verbs

_HAN = re.compile(f"[{HAN}]")
_FIRST_WORD = re.compile(r"[a-z][a-z-]*(?![\w'./])", re.ASCII)


class Ask(Enum):
    EDIT = auto()
    BEHAVIOUR = auto()  # "show a toast": a change only if it is about code
    LOOK = auto()
    GUESS = auto()  # shaped like an order, with an unlisted verb
    ONBOARD = auto()


def read_intent(prose: str, clauses: Sequence[Clause], *, has_default: bool) -> tuple[Kind, Clause | None]:
    """Return the kind of work, or chat, and the clause that asks for it."""
    asks = _asks(prose, clauses, has_default)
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


def _asks(prose: str, clauses: Sequence[Clause], has_default: bool) -> list[tuple[Ask, Clause]]:
    asks = []
    reported = planned = False
    for clause in clauses:
        reported = reported or bool(cues.REPORTED.search(clause.whole))
        ours = clause.polite or not (reported or (planned and REPO not in clause.whole))
        planned = planned or bool(cues.OWN_PLAN.match(clause.whole))
        ask = _ask_of(clause) if ours else None
        if ask and _is_about_code(ask, clause, prose, has_default):
            asks.append((ask, clause))
    return asks


def _is_about_code(ask: Ask, clause: Clause, prose: str, has_default: bool) -> bool:
    if ask in (Ask.EDIT, Ask.ONBOARD):
        return True
    if ask is Ask.LOOK:
        of_code = verbs.CODE_WORD.search(prose) or verbs.ONLY_OF_CODE.search(prose)
        return bool(of_code) or (has_default and _is_specific(clause.core))
    core = clause.core
    everyday = orders.EVERYDAY.search(core)
    if ask is Ask.GUESS and everyday and REPO not in clause.whole:
        return False
    # In "log off and rest" the only word about code is the verb.
    told = _FIRST_WORD.sub("", clause.whole, count=1) if everyday else clause.whole
    if (
        cues.HEADING.match(prose)
        or verbs.CODE_WORD.search(told)
        or (not everyday and verbs.CODE_WORD.search(core))
    ):
        return True
    if everyday:
        return False
    if core.startswith("it should "):
        return REPO in prose and core.split()[2] in verbs.BEHAVE - verbs.OF_OUTAGES
    # The clause leans on a report before it: "... is broken, please handle it".
    if REPO in prose and (clause.polite or cues.SYMPTOM.search(prose) or orders.LEANS_BACK.search(core)):
        return True
    # Where the channel names the repo, "cap discounts at 50%" needs no word about code.
    return has_default and (ask is Ask.GUESS or bool(orders.SPECIFIC.match(core)))


def _is_specific(core: str) -> bool:
    """Where the channel names the repo, "the cap" is something in it."""
    return bool(verbs.CODE_WORD.search(core) or (" the " in core and not orders.EVERYDAY.search(core)))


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
        if has_default and cues.HOW_IT_WORKS.search(clause.core) and _is_specific(clause.core):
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
    if orders.REPLACEMENT.fullmatch(core) or (
        orders.INDIRECT.match(core) and (clause.polite or not clause.question)
    ):
        return Ask.BEHAVIOUR
    if verbs.NOT_CODE.match(core):
        return None
    return _chinese_ask(clause) if _HAN.search(core) else _english_ask(clause)


def _english_ask(clause: Clause) -> Ask | None:
    core = clause.core.removeprefix("to ") if clause.polite else clause.core  # "I'd like § to ..."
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
    if _is_unlisted_order(verb, rest, clause):
        return Ask.GUESS
    return _requirement(clause)


def _is_unlisted_order(verb: str, rest: str, clause: Clause) -> bool:
    """Judge "underline the links" or "prorate refunds by day" by its shape."""
    if verb in ("a", "an"):
        return clause.polite and REPO in clause.whole
    if not verb or verb in verbs.NOT_ORDERS | orders.REMARK_OPENERS or orders.INFLECTED.fullmatch(verb):
        return False
    if clause.polite and REPO in clause.whole and (orders.OBJECT.match(rest) or orders.THINGS.match(rest)):
        return True
    if (clause.question and not clause.polite) or cues.HAS_FINITE_VERB.search(rest):
        return False
    if orders.OBJECT.match(rest) and verbs.CODE_WORD.search(rest.replace(REPO, "")):
        return True
    if clause.polite or orders.VERB_ENDING.fullmatch(verb):
        return bool(orders.OBJECT.match(rest) or orders.THINGS.match(rest))
    if verbs.CODE_WORD.search(rest) and orders.THINGS_AND_WHERE.match(rest):
        return not cues.SYMPTOM.search(clause.core)
    return bool(orders.THINGS_AND_HOW.match(rest))


def _requirement(clause: Clause) -> Ask | None:
    """Some ask without an order: "the button should be blue", or "we need a dark mode"."""
    if clause.question or cues.QUESTION.search(clause.core) or cues.MUSING.search(clause.whole):
        return None
    if cues.OPINION.search(clause.whole) or cues.NOT_A_WISH.search(clause.whole):
        return None
    return Ask.BEHAVIOUR if cues.WISH.match(clause.core) or cues.REQUIREMENT.search(clause.core) else None


def _chinese_ask(clause: Clause) -> Ask | None:
    core, polite = clause.core, clause.polite
    inner = cues.ZH_INNER_POLITE.search(core)  # "这个问题帮忙修下"
    if inner and not (inner[0].startswith(("能", "可")) and verbs.ZH_LOOK.match(core)):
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
        framed = orders.ZH_FRAME.match(core) or (
            REPO in clause.whole and orders.ZH_FRAME_IN_REPO.search(clause.whole)
        )
        doubted = not polite and (clause.question or cues.QUESTION.search(core))
        told = cues.ZH_SPEAKER.search(core) or cues.MUSING.search(core) or cues.SYMPTOM.search(core[-4:])
        if framed and not (doubted or told or orders.ZH_NOT_CODE.search(core)):
            return Ask.GUESS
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
    marked = bool(verbs.ZH_ORDER.match(after) or verbs.ZH_ENDS_ORDER.search(verb[0]))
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
        and verb.re is not verbs.ZH_LOOK.compiled
        and not cues.ZH_REPAIR.match(verb[0])
    ):
        return False  # "删除消息会报错" describes a bug
    if cues.ZH_CONDITION.search(before) and verb.re is verbs.ZH_EDIT.compiled and len(verb[0]) > 1:
        # "退出后清理缓存" is an order, but "退出后删除按钮是灰的" is a report.
        return len(after) > 1 and not (cues.SYMPTOM.search(after) or cues.ZH_DESCRIBES.search(after))
    if cues.ZH_CONDITION.search(before) and verb.re is verbs.ZH_BEHAVE.compiled:
        # "上传时返回500" may be what happens, not what is wanted.
        return not cues.SYMPTOM.search(after) and not (verb[0] in ("返回", "提示") and after[:1].isdigit())
    return not before or object_first or (verb[0] in verbs.ZH_ADD and len(after) > 1)
