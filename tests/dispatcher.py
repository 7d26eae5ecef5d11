"""What the scripted dispatcher chooses where a test doesn't say."""

import re

from handlers.demo.model import dispatched
from tests.scripts import costing

READS = re.compile(r"explain|find|audit|review|run the|分析", re.IGNORECASE)
TALK = re.compile(r"\W*(thanks|nice|lgtm|looks good|谢谢)", re.IGNORECASE)
DECISIONS = {"merge": "merge", "lgtm": "approve"}


def message_of(request):
    return re.findall(r"<message>\n(.*?)\n</message>", request.text, re.DOTALL)[-1]


def as_usual(request):
    """Reads as a sensible model would, for the few kinds of message that the tests write."""
    return costing(0, _comments(request) if "sort_comments" in request.tools else _message(request))


def _comments(request):
    comments = re.findall(r"<comment>\n(.*?)\n</comment>", request.text, re.DOTALL)
    requests = [number for number, text in enumerate(comments, 1) if not TALK.match(text)]
    return dispatched("sort_comments", requests=requests)


def _message(request):
    text = message_of(request)
    if "describe_request" in request.tools:
        return dispatched("describe_request")
    repos = _repos_named(request, text)
    task = re.search(
        r'(quotes it|this task):\n<context>\nT\d+, a task of the kind "change" in (\S+):', request.text
    )
    if READS.match(text):
        return dispatched("inspect", repo=next(iter(repos), ""))
    if command := DECISIONS.get(text.lower().split(" ")[0].rstrip("!")):
        return dispatched("offer", command=command)
    if re.fullmatch(rf"{TALK.pattern}\W*", text, re.IGNORECASE):
        return dispatched("answer", words="You're welcome.")
    is_waited_for = "It waits for: question" in request.text and not repos
    if (
        task
        and "steer" in request.tools
        and (is_waited_for or (task[1] == "quotes it" and set(repos) <= {task[2]}))
    ):
        return dispatched("steer")
    kind = "refactor" if text.startswith("refactor") else "fix" if text.lower().startswith("fix") else "feat"
    return dispatched("start", repo=next(iter(repos), ""), also_in=repos[1:], change_type=kind)


def _repos_named(request, text):
    listed = re.search(r"may be used here:\n((?:- .*\n)*)", request.text)[1]
    lines = re.sub(r"(?m)^- | \(the default here\)|also called ", "", listed).splitlines()
    places = {
        found.start(): names[0]
        for names in (line.split(", ") for line in lines)
        for name in names
        if (found := re.search(rf"(?<![\w-]){name}(?![\w-])", text, re.ASCII))
    }
    return list(dict.fromkeys(places[start] for start in sorted(places)))
