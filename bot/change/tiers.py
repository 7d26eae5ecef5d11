"""How much planning a change gets. Words can raise its tier, and only its diff can show it to be trivial."""

import re
from collections.abc import Collection, Mapping

from bot.domain.plan import Tier
from bot.verify.paths import is_docs, is_test, matches
from bot.workspace.setup import is_manifest

ORDER: tuple[Tier, ...] = ("trivial", "lite", "full")
NAMES: dict[str, Tier] = {"trivial": "trivial", "lite": "lite", "full": "full"}
NAMES |= {"琐碎": "trivial", "轻量": "lite", "完整": "full"}
_NAME = f"({'|'.join(NAMES)})"
STATED = re.compile(
    rf"(?:tier|级别|档位) ?[:：= ] ?{_NAME}|{_NAME}[ -]?(?:tier|plan\b|spec\b|change\b|方案|流程)"
    rf"|[\[(（【]{_NAME}[\])）】]|^\s*{_NAME}\s*[:：]|\b(?:this|it)(?:'s| is| as) {_NAME}\s*(?:[.,]|$)"
)
# Fenced and inline code, a call or an index, and a review comment's diff hunk.
CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\w[(\[][^()\[\]\n]{0,200}[)\]]|^@@ .*", re.S | re.M | re.A)
# Only a plain label. Whether other words mean P0 is for the planner to say.
P0_LABEL = re.compile(
    r"\A[\W_]{0,5}p0(?:\s?[:：,，!！]|\s(?:[-–—] |(?-i:(?<=P0 ))(?![-=+*/<>]|and |or |is )))"
    r"|(?:[\[【]p0[\]】]|(?-i:[(（]P0[)）]))"
    r"|(?:priority|severity|优先级)\W{0,3}(?:is |是|为)?\s?p0\b"
    r"|(?:\b(?:this|it)(?:'s| is) (?:a )?|这是一?个?\s?)p0\b"
    r"|(?<!not a )(?<!not )(?<!n't a )(?<!no )(?<!non-)(?<!不是)(?<!不是 )(?<!非)"
    r"\bp0\s?(?:bug|incident|outage|hotfix|issue|级|故障|事故|问题)|[,，.。]\s?(?-i:P0)[.!。！]?\s{0,5}\Z",
    re.IGNORECASE | re.ASCII,
)
SURFACE = re.compile(
    r"\b(?:schemas?|migrations?|public api|breaking change|security|authentication|authorization"
    r"|oauth|encrypt\w*)\b"
    r"|表结构|数据迁移|对外接口|鉴权|安全漏洞|加密"
)
SURFACE_PATHS = [
    "**/{migrations,migrate,auth,security}/**",
    "**/*.{proto,graphql,sql}",
    "**/{openapi,swagger}*",
]

_DOCS = r"readme|changelog|docs?|documentation|docstrings?|contributing"
CHORES = {
    "typo": r"\b(?:typos?|misspell\w+|spelling)\b|错别字|拼写|笔误",
    "lint": r"\b(?:lint(?:er|ing)? (?:errors?|warnings?|issues?)|fix (?:the )?lint|gofmt|rustfmt|reformat)\b"
    r"|格式化代码|lint ?(?:报错|错误|警告|问题)",
    "bump": r"\bbump\b.*(?:\d|version|latest)|\b(?:upgrade|update) \S+ to (?:v?\d+\.\d|(?:the )?latest)"
    r"|\b(?:upgrade|update) (?:the |all |our )*(?:dependencies|deps)\b"
    r"|升级.{0,20}(?:版|到 ?v?\d)|(?:更新|升级)依赖",
    "docs": rf"(?:^|\b(?:update|fix|improve|rewrite|translate|in|to) (?:the )?)(?:{_DOCS})\b"
    rf"(?! (?:page|button|endpoint))|^document\b|(?:更新|补充|完善|修改|翻译).{{0,25}}(?:文档|readme|注释)",
}
# A second clause that asks for something else.
MORE = re.compile(
    r"\b(?:and|also|then) (?:add|implement|fix|remove|make|support|change)\b|并且?(?:实现|修复|添加|支持)"
)
MAX_TRIVIAL_REQUEST = 300
VERSION_FILES = ["**/{version,_version,__about__,__version__}.*", "**/VERSION"]
LITE_LINES, LITE_FILES = 400, 12


def larger(*tiers: Tier) -> Tier:
    return max(tiers, key=ORDER.index)


def is_p0(text: str) -> bool:
    return P0_LABEL.search(CODE.sub(" ", text)) is not None


def stated_tier(text: str) -> Tier | None:
    found = STATED.search(" ".join(text.lower().split()))
    return NAMES[next(filter(None, found.groups()))] if found else None


def chore_of(text: str) -> str | None:
    text = text.lower().strip()
    if len(text) > MAX_TRIVIAL_REQUEST or MORE.search(text):
        return None
    return next((name for name, pattern in CHORES.items() if re.search(pattern, text)), None)


def least_planned_tier(text: str) -> Tier:
    """Give the lowest tier that a request gets once it needs a planner."""
    return "full" if is_p0(text) or stated_tier(text) == "full" or SURFACE.search(text.lower()) else "lite"


def tier_of_request(text: str) -> Tier:
    """Choose a tier from the request's words. `trivial` only puts the planner off until there is a diff."""
    stated = stated_tier(text)
    if not is_p0(text) and (stated == "trivial" or (not stated and chore_of(text))):
        return "trivial"
    return least_planned_tier(text)


def tier_of_diff(lines: Mapping[str, int], chore: str | None, same_code: Collection[str] = ()) -> Tier:
    """Choose a tier from the diff.

    `lines`: how many were added or removed in each file. `same_code`: the files that do what they did.
    """
    code = {path: count for path, count in lines.items() if not (is_docs(path) or is_manifest(path))}
    source = {path: count for path, count in code.items() if not is_test(path)}
    if any(matches(path, SURFACE_PATHS) for path in source):
        return "full"
    if chore and all(path in same_code for path in code):
        return "trivial"
    return "full" if sum(source.values()) > LITE_LINES or len(source) > LITE_FILES else "lite"
