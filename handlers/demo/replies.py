"""The scripted model's replies in the console. Each depends only on its conversation, so any order works."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import prompts
from bot.domain.request import Language
from bot.understanding import understand
from handlers.demo.model import ModelRequest, Step, answer, bash, planned, reviewed
from handlers.demo.requests import KNOWN, PUBLIC, ROUND_UP, ROUND_UP_ALLOWED, KnownRequest, Translations
from handlers.demo.stage import NO_EXAMPLES, start_or_describe

REQUEST = re.compile(r"<request>\n(?:Question: (.*?)\nAnswer: )?(.*?)\n</request>", re.DOTALL)
FIELD = re.compile(r'^- "([\w-]+)": (?:an? )?(\w+)', re.MULTILINE)
VALUES = {"number": 3, "true": True, "array": [], "object": {}}


@dataclass(frozen=True)
class Match:
    known: KnownRequest | None
    language: Language
    amount: str = ""

    def say(self, words: Translations) -> str:
        return self.fill(words[self.language])

    def fill(self, text: str) -> str:
        return text.replace("AMOUNT", self.amount)

    @property
    def apology(self) -> str:
        requests = [each.request[self.language] for each in KNOWN if each.mode != "inspect"]
        return prompts.say("console.script_knows", self.language, requests=requests)


def _match_request(request: ModelRequest) -> Match:
    """Read the conversation's last request, or its last answer to a question."""
    asks = REQUEST.findall(request.text)
    question, said = [("", ""), *asks][-1]
    for language, sample in ROUND_UP.request.items():
        if "test_rounds_down" in said and any(sample.casefold() in text.casefold() for _, text in asks[:-1]):
            return Match(ROUND_UP_ALLOWED, language)
    for known in KNOWN:
        for language, sample in known.request.items():
            if sample.casefold() in said.casefold():
                return Match(known, language)
            if known.question and known.question[language] in question:
                number = re.search(r"[1-9][0-9]{0,5}", said)
                return Match(known, language, number[0] if number else "")
    return Match(None, understand(said[:2000], []).language)


def _plan(request: ModelRequest) -> Step:
    asked = _match_request(request)
    if not (known := asked.known) or known.mode == "inspect":
        return planned(asked.apology, decision="ask", question=asked.apology)
    if known.question and not asked.amount:
        return planned(asked.say(known.request), decision="ask", question=asked.say(known.question))
    acceptance = [{"text": asked.say(known.acceptance), "check": known.test}]
    files = list(known.tries[0]) if known.tries else []
    no_test = "It is only a colour." if known.demonstration else ""
    return planned(
        asked.say(known.summary),
        acceptance=acceptance,
        files=files,
        no_test=no_test,
        announced=known.announced,
    )


def _probe(request: ModelRequest) -> Step:
    known = _match_request(request).known
    return answer("More inputs.", examples=known.examples) if known and known.examples else NO_EXAMPLES


def _code(request: ModelRequest) -> Step:
    """Write the files of the next try, and then say that it is done."""
    asked = _match_request(request)
    if not (known := asked.known) or not (known.tries or known.hole):
        return answer(asked.apology)
    if known.hole:
        return answer(asked.say(known.request), decision="hole", hole=known.hole)
    replies = [each["content"] for each in request.body["messages"] if each["role"] == "assistant"]
    used = [part["name"] for reply in replies for part in reply if isinstance(part, dict) and "name" in part]
    if used[-1:] == ["Bash"]:
        return answer(
            asked.say(known.summary), type="feat", subject=known.subject, demonstration=known.demonstration
        )
    files = known.tries[min(used.count("Bash"), len(known.tries) - 1)]
    return bash(
        "; ".join(f"printf %s {shlex.quote(asked.fill(text))} > {path}" for path, text in files.items())
    )


def _inspect(request: ModelRequest) -> Step:
    asked = _match_request(request)
    is_known = asked.known and asked.known.mode == "inspect"
    return answer(asked.say(asked.known.summary) if asked.known and is_known else asked.apology)


def _infer(request: ModelRequest) -> Step:
    """Answer a call that has no role: the doctor's, or that of a loop's inference node."""
    if probe := re.search(r"Reply with exactly this word and nothing else: (\S+)", request.text):
        return Step(probe[1])
    words = prompts.say("console.script_says", understand(request.text[:2000], []).language)
    fields = {
        name: VALUES.get(kind, words) for name, kind in FIELD.findall(str(request.body.get("system", "")))
    }
    return Step(json.dumps(fields, ensure_ascii=False) if fields else words)


DEFAULT_REPLIES: dict[str | None, Step | Callable[[ModelRequest], Step]] = {
    "dispatcher": start_or_describe,
    "planner": _plan,
    "probe": _probe,
    "coder": _code,
    "reviewer": reviewed("It does what the plan says.", entry_points=PUBLIC, shows_request=True),
    "auditor": _inspect,
    None: _infer,
}
