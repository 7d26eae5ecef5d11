"""What the engine is told besides the request: the repo's own guides, and recent chat."""

from bot.octo import Channel, OctoError
from bot.runs.request import Said
from bot.steps.active import ActiveRun

GUIDES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
MAX_GUIDE = 60_000
HISTORY_MESSAGES = 30
MAX_HISTORY = 40_000
# A thread is about one thing. In a group or a DM, older talk is about something else.
RECENT_SECONDS = 1800


async def guides(run: ActiveRun) -> dict[str, str]:
    """From the base commit, so that a change can't instruct the roles that come after it."""
    found: dict[str, str] = {}
    for name in GUIDES:
        text = (await run.mirror.git.read_text(run.base, name) or "")[:MAX_GUIDE].strip()
        if text and text not in found.values():
            found[name] = text
    return found


async def history(run: ActiveRun) -> list[Said]:
    request, octo, me = run.row.request, run.services.octo, run.worker.me
    if request.asker.via == "terminal" or not (octo and me):
        return []
    channel = Channel.from_target(request.asker.place)
    try:
        messages = await octo.history(channel, before_seq=request.seq, limit=HISTORY_MESSAGES)
        members = await octo.members(channel.group) if messages and channel.group else []
    except OctoError:
        run.remark("unread", what=[*request.unread, "chat history"])
        return []
    names = {member.uid: member.name for member in members} | {request.asker.uid: request.asker.name}
    since = 0 if channel.is_thread else run.row.created_at - RECENT_SECONDS
    said, room = list[Said](), MAX_HISTORY
    for message in reversed(messages):
        if room > 0 and message.text and message.sender != me.uid and message.sent_at >= since:
            said.insert(0, Said(author=names.get(message.sender, message.sender), text=message.text[:room]))
            room -= len(message.text)
    return said
