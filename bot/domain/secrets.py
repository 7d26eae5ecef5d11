"""Spotting and masking credentials in text. What is found is named by its kind, never by its value."""

import functools
import math
import re
from collections import Counter

MASK = "[secret]"

# The group is the part that is random in a real one.
TOKENS = {
    "GitHub token": r"\b(?:gh[pousr]_|github_pat_)(\w{36,255})",
    "GitLab token": r"\bgl(?:pat|dt|rt|ptt)-([\w-]{20,})",
    "AWS access key": r"\b(?:AKIA|ASIA)([A-Z0-9]{16})\b",
    "Alibaba Cloud key": r"\bLTAI([A-Za-z0-9]{16,20})\b",
    "Tencent Cloud key": r"\bAKID([A-Za-z0-9]{32})\b",
    "Anthropic key": r"\bsk-ant-\w+-([\w-]{32,})",
    "API key": r"(?<![\w-])sk-(?!ant-)(?:proj-|svcacct-|or-v1-)?([A-Za-z0-9_]{32,}|(?<=proj-)[\w-]{40,})",
    "Google key": r"\b(?:AIza|GOCSPX-)([\w-]{28,35})",
    "Slack token": r"\bx(?:ox[abeprs]|app)-\d[\d-]{8,}-([A-Za-z0-9]{20,})",
    "Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})",
    "Stripe key": r"\b[sr]k_live_([A-Za-z0-9]{20,})",
    "npm token": r"\bnpm_([A-Za-z0-9]{36})\b",
    "PyPI token": r"\bpypi-AgE([\w-]{50,})",
    "Hugging Face token": r"\bhf_([A-Za-z0-9]{34,})\b",
    "SendGrid key": r"\bSG\.[\w-]{22}\.([\w-]{43})",
    "Octo bot token": r"\bbf_([A-Za-z0-9]{32,})\b",
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.){1,120}?([A-Za-z0-9+/]{60,})",
}
# These have no shape of their own, so a test's made-up value looks the same.
GUESSES = {
    "password in a URL": r"\b[a-z][a-z0-9+]{1,20}://[^\s:/@]{1,64}:([^\s:/@${}<>]{10,128})@(?!localhost|127\.)",
    "password or key": r"(?i:secret(?:_?access)?(?:_?key)?|passw(?:or)?d|token|api[_-]?key|private_?key)"
    r"""["']?(?:: ?\w+)?\s{0,4}(?::=|=>|[:=])\s{0,4}(?:["']|(?=[\w+/=-]{20,200}$))"""
    r"""([\w+/=!@#%^&*-]{20,200})(?:["']|$)""",
}
# Masked whatever their value looks like. They refuse no commit, since docs and tests are full of them.
ALWAYS_MASKED = (
    r"\b(?:gh[pousr]_|github_pat_|sk-ant-|glpat-)[\w.-]{16,}",
    r"\bbf_[0-9a-f]{32}\b",
    r"(?<=Authorization: Basic )[\w+/=]+",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\w\s+/=:,\\]|-(?!-)){60,}(?:-----END [A-Z ]{1,40}-----)?",
)
LOGIN_HEADER = r"(?i:\bbearer|authorization: token) ([\w.+/=-]{20,})"
PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|placeholder|change_?me|your|redacted|canary|test|mock|xxxx|0000|12345|abcde",
    re.IGNORECASE,
)
# ASCII, because Chinese has no space before a token.
_FLAGS = re.ASCII | re.MULTILINE


def find_secrets(text: str, *, guess: bool = True) -> list[str]:
    """List the kinds of secret in `text`. With `guess`, random values count where their place suggests it."""
    kinds = [
        kind for kind, pattern in TOKENS.items() if any(map(_is_random, re.findall(pattern, text, _FLAGS)))
    ]
    if kinds or not guess:
        return kinds
    return [
        kind
        for kind, pattern in GUESSES.items()
        if any(_is_random(value) and _is_jumbled(value) for value in re.findall(pattern, text, _FLAGS))
    ]


def mask_secrets(text: str, *, guess: bool = False) -> str:
    """Replace each secret with `MASK`. `guess` is as for `find_secrets`."""
    for pattern in ALWAYS_MASKED:
        if _quick_pattern(pattern).search(text):
            text = re.sub(pattern, MASK, text, flags=_FLAGS)
    for pattern in TOKENS.values():
        if _quick_pattern(pattern).search(text):
            text = re.sub(
                pattern, lambda found: MASK if _is_random(found[1]) else found[0], text, flags=_FLAGS
            )
    for pattern in (*GUESSES.values(), LOGIN_HEADER) if guess else ():
        text = re.sub(pattern, _mask_value, text, flags=_FLAGS)
    return text


@functools.cache
def _quick_pattern(pattern: str) -> re.Pattern[str]:
    """Compile the pattern without its leading lookbehind, which slows a search of long output a lot."""
    if behind := re.match(r"\(\?<=(.*?)\)", pattern):
        return re.compile(behind[1])
    return re.compile(re.sub(r"^(?:\\b|\(\?<!.*?\))", "", pattern), _FLAGS)


def _mask_value(found: re.Match[str]) -> str:
    return found[0].replace(found[1], MASK) if _is_random(found[1]) and _is_jumbled(found[1]) else found[0]


def _is_random(value: str) -> bool:
    shares = [count / len(value) for count in Counter(value).values()]
    entropy = -sum(share * math.log2(share) for share in shares)
    # Only near its ends: a long random value holds a short word now and then.
    return entropy >= 2.8 and not PLACEHOLDER.search(f"{value[:24]} {value[-12:]}")


def _is_jumbled(value: str) -> bool:
    """Whether letters and digits alternate more than they do in a name or a phrase."""
    return len(re.findall(r"\d+(?=[A-Za-z])", value)) >= 2 and len(re.findall("[-_]", value)) <= 4
