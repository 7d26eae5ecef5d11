"""Recognises the commands, which must be said exactly, and takes their details from the text.

Merging, approving and cancelling can't be undone, so no reading of a sentence decides them.
"""

import re
from typing import Any

from bot.understanding.allowlist import Allowlist
from bot.understanding.models import Kind
from bot.understanding.prose import normalise_with_positions

HEAD = 200
WORDS = {
    Kind.MERGE: "merge|合并",
    Kind.APPROVE: "approved?|同意|批准|(?<=/)lgtm",
    Kind.CANCEL: "cancel|stop|abort|取消|停止",
    Kind.REJECT: "reject(?:ed)?|(?<=/)deny|驳回|拒绝",
    Kind.RETRY: "retry|resume|try again|重试(?:一下)?",
    Kind.STATUS: "status|progress|tasks|状态|进度",
    Kind.COST: "costs?|usage|budget|费用|花费",
    Kind.REPOS: "repos|仓库",
    Kind.HELP: "help|帮助",
    Kind.ONBOARD: "onboard|接入",
    Kind.DOCTOR: "doctor|体检|自检|(?<=/)(?:install|诊断|安装)|(?:install|安装) ?octo-code",
}
FINAL = (Kind.MERGE, Kind.APPROVE, Kind.REJECT, Kind.CANCEL)
TASK = r"#?t(\d{1,9})(?![a-z0-9])"
GAP = r"[\s,.:;!。、—]*+"
_OPENINGS = {
    kind: re.compile(
        rf"[`*]*(?:please|pls|请)?{GAP}(?:{TASK}{GAP})?(/?)(?:{words})(?:{GAP}{TASK}|(?![a-z0-9/_-]|\.\w))",
        re.IGNORECASE,
    )
    for kind, words in WORDS.items()
}
_NOTHING_MORE = re.compile(
    rf"{GAP}(?:it|this)?{GAP}(?:please|pls|thanks|吧|谢谢)?{GAP}[`*]*{GAP}", re.IGNORECASE
)
_WHEN_GREEN = re.compile(r"\s*when green|[\s,]*等 ?ci ?通过", re.IGNORECASE)
_AMOUNT = re.compile(
    rf"{GAP}(?:\$ ?(\d{{1,9}}(?:\.\d{{1,9}})?)|(\d{{1,9}}(?:\.\d{{1,9}})?) ?(?:\$|美元|usd\b))", re.IGNORECASE
)
_OPTIONS = re.compile(r"--[a-z]+=?|[`*]|please|谢谢")


def read_command(text: str, allowlist: Allowlist) -> dict[str, Any] | None:
    """Give the fields of `Understood` for a message that opens with a command's word.

    It is `sure` only if the message is that command and nothing else.
    """
    head, origin = normalise_with_positions(text[:HEAD])
    if alone := re.fullmatch(rf"{TASK}[?\s]*", head, re.IGNORECASE):
        return {"kind": Kind.STATUS, "task": int(alone[1]), "sure": True}
    opened = [(kind, said) for kind, opening in _OPENINGS.items() if (said := opening.match(head))]
    if not opened:
        is_unknown = re.fullmatch(r"/[a-z_-]+", head, re.IGNORECASE)
        return {"kind": Kind.HELP, "sure": True} if is_unknown else None
    kind, said = opened[0]
    task, is_slash, end = said[1] or said[3], bool(said[2]), said.end()
    read: dict[str, Any] = {"kind": kind, "task": int(task) if task else None}
    if kind is Kind.MERGE and (condition := _WHEN_GREEN.match(head, end)):
        read["when_green"], end = True, condition.end()
    if kind is Kind.RETRY and (amount := _AMOUNT.match(head, end)):
        read["amount"], end = float(amount[1] or amount[2]), amount.end()
    rest = head[end:]
    asks_only = kind in (Kind.STATUS, Kind.COST, Kind.REPOS, Kind.HELP, Kind.RETRY)
    if len(text) <= HEAD and _NOTHING_MORE.fullmatch(rest.replace("?", "") if asks_only else rest):
        return read | {"sure": kind is not Kind.ONBOARD or is_slash}
    if kind in (Kind.DOCTOR, Kind.ONBOARD):
        return _with_repo(read, rest, allowlist, is_slash=is_slash)
    if kind in (Kind.RETRY, Kind.REJECT):
        # "Retry logic is broken" and "拒绝负数" are no commands.
        is_marked = task or is_slash or "amount" in read or re.match(r"\s*[,.:;!。\n]", rest)
        may_be_command = is_marked or (rest[:1] == " " and not allowlist.named_in(rest))
        if not may_be_command or re.match(r"\s*[?吗]", rest):
            return None
        argument = text[origin[end] :].lstrip(" \t\n\u3000,，.。:：;；!！-—、").strip()
        return read | {"argument": argument, "sure": bool(is_marked)}
    if is_slash and kind not in FINAL:
        return read | {"sure": True}
    return read | {"sure": False} if kind in FINAL else None


def _with_repo(read: dict[str, Any], rest: str, allowlist: Allowlist, *, is_slash: bool) -> dict[str, Any]:
    """Add the repo that follows `doctor` or `onboard`."""
    name = _OPTIONS.sub("", rest).strip(" \n.!。")
    read |= {"json": "--json" in rest, "sure": True}
    if not name:
        return read
    if len(repos := allowlist.lookup(name)) == 1:
        return read | {"repo": repos[0]}
    if " " in name and not is_slash:
        return {"kind": Kind.CHAT, "sure": False}
    doubt = {"unknown_name": None if repos else name[:100], "suggestions": repos or allowlist.nearest(name)}
    return read | doubt | {"kind": Kind.CLARIFY, "wanted": read["kind"]}
