"""What the engine is told besides the request: the repo's guides, recent chat, links and attachments."""

import base64
from collections.abc import Sequence
from typing import Any

from bot.config.logs import masked
from bot.domain.access import hidden_from_readers, without_names
from bot.domain.chat import Attachment, Channel, Message
from bot.domain.problems import Stop
from bot.domain.request import Context, Picture, Request, Said
from bot.environment.guide_selection import Selection, select
from bot.environment.guides import read_guides
from bot.forges import ForgeError, address, linked
from bot.octo import OctoError
from bot.octo.events import is_for
from bot.runtime.active import ActiveRun
from bot.runtime.services import hosting
from bot.store.tables import Instruction
from bot.store.tasks import FROM_PEOPLE

HISTORY_MESSAGES = 30
MAX_HISTORY = 40_000
# A thread is about one thing. In a group or a DM, older talk is about something else.
RECENT_SECONDS = 1800
MAX_LINKS = MAX_ATTACHMENTS = 5
MAX_DOCUMENT = 50_000
MAX_DOWNLOAD = 20 * 2**20
MAX_PICTURE = 3 * 2**20
PICTURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


async def briefing(run: ActiveRun) -> dict[str, Any]:
    """What every role's prompt starts from."""
    guides = await guides_for(run)
    return {"repo": run.task.repo, "base": run.base, "guides": guides, "linked": run.task.linked}


async def guides_for(run: ActiveRun) -> Selection:
    """The repo's guides, chosen for the files that the plan names and that the work so far has changed."""
    planned = run.task.plan.files if run.task.plan else []
    edited = await (await run.workspace()).git.changed(run.base, run.head) if run.task.head else []
    # From the base commit, so that a change can't instruct the roles that come after it.
    return select(await read_guides(run.mirror.git, run.base), [*planned, *edited])


def pictures_of(instructions: Sequence[Instruction]) -> list[Picture]:
    return [picture for each in instructions if each.context for picture in each.context.pictures][
        -MAX_ATTACHMENTS:
    ]


async def gather_context(run: ActiveRun) -> None:
    """Collect each instruction's context once, so that every role gets the same."""
    for instruction in run.instructions():
        if instruction.context is None and instruction.source in FROM_PEOPLE:
            gatherer = _Gatherer(run, instruction.request)
            await gatherer.gather()
            with run.write() as session:
                session.get_one(Instruction, instruction.id).context = gatherer.context
            if gatherer.unread:
                run.remark("unread", what=gatherer.unread)


class _Gatherer:
    def __init__(self, run: ActiveRun, request: Request) -> None:
        self.run, self.request, self.octo = run, request, run.services.octo
        self.context, self.unread = Context(), list(request.unread)
        # What the engine reads can end up before anyone who may see this task.
        self.hidden = hidden_from_readers(run.config, run.repo) if run.task.repo in run.config.repos else {}

    async def gather(self) -> None:
        recent = await self._history()
        own = [
            file
            for message in recent
            if message.sender == self.request.asker.uid
            for file in message.attachments
        ]
        attachments = list({each.url: each for each in (*self.request.attachments, *reversed(own))}.values())
        self.unread += [each.name for each in attachments[MAX_ATTACHMENTS:]]
        for attachment in attachments[:MAX_ATTACHMENTS]:
            await self._attachment(attachment)
        await self._links()

    async def _history(self) -> list[Message]:
        asker, me = self.request.asker, self.run.worker.me
        if asker.via == "terminal" or not (self.octo and me):
            return []
        channel = Channel.from_target(asker.place)
        try:
            messages = await self.octo.history(channel, before_seq=self.request.seq, limit=HISTORY_MESSAGES)
            members = await self.octo.members(channel.group) if messages and channel.group else []
        except OctoError:
            self.unread.append("chat history")
            return []
        names = {member.uid: member.name for member in members} | {asker.uid: asker.name}
        since = 0 if channel.is_thread else self.request.sent_at - RECENT_SECONDS
        others = [each for each in messages if each.sender != me.uid and each.sent_at >= since]
        # Octo's history still holds what was recalled or edited away, and doesn't say which.
        aside = [each for each in others if not is_for(each, me) and each.id != self.request.quote_id]
        if any(channel.is_thread or (each.attachments and each.sender == asker.uid) for each in aside):
            self.run.remark("privacy.history_left_out")
        recent = [
            each for each in others if is_for(each, me) and without_names(each.text, self.hidden) == each.text
        ]
        room = MAX_HISTORY
        for message in reversed(recent):
            if room > 0 and message.text:
                author = names.get(message.sender, message.sender)
                self.context.history.insert(0, Said(author=author, text=masked(message.text)[:room]))
                room -= len(message.text)
        return recent

    async def _attachment(self, attachment: Attachment) -> None:
        assert self.octo and self.run.config.octo
        try:
            content = await self.octo.download(
                attachment, limit=MAX_DOWNLOAD, hosts=self.run.config.octo.file_hosts
            )
        except OctoError:
            self.unread.append(attachment.name)
            return
        media_type = next((kind for start, kind in PICTURES.items() if content.startswith(start)), None)
        if media_type and len(content) <= MAX_PICTURE:
            self.context.pictures.append(
                Picture(media_type=media_type, data=base64.b64encode(content).decode())
            )
        elif media_type or b"\0" in content:
            self.unread.append(attachment.name)
        else:
            self._document(attachment.name, content.decode("utf-8-sig", errors="replace"))

    async def _links(self) -> None:
        run, text = self.run, f"{self.request.text}\n{self.request.quote.text if self.request.quote else ''}"
        repos = {**run.worker.rights.repos_for(self.request.asker), run.task.repo: run.repo}
        # A bare "#12" means the task's own repo; another's must be named.
        links = [
            (name, repo, kind, number)
            for name, repo in repos.items()
            if (place := address(repo.url))
            for kind, number in linked(
                text if name == run.task.repo else _words_with(text, place.path),
                repo.url,
                hosting(repo, run.config)[0],
            )
        ]
        for name, repo, kind, number in links[:MAX_LINKS]:
            if name in self.hidden:
                run.remark("privacy.link_left_out")
                continue
            try:
                forge = run.services.forge(repo)
                # What the engine reads may end up in this repo's brief and PR.
                leaks = (
                    name != run.task.repo
                    and (await run.forge.access()).public
                    and not (await forge.access()).public
                )
                issue = None if leaks else await forge.issue(number, pull=kind == "pull")
            except (ForgeError, Stop):
                issue = None
            if issue:
                comments = "".join(f"\n\n{author}: {body}" for author, body in issue.comments)
                self._document(f"{name}#{number}", f"{issue.title}\n\n{issue.body}{comments}")
            else:
                self.unread.append(f"{name}#{number}")

    def _document(self, name: str, text: str) -> None:
        if len(text) > MAX_DOCUMENT:
            # A log's cause is at its end, an issue's at its start.
            text = f"{text[: MAX_DOCUMENT // 4]}\n[…]\n{text[-MAX_DOCUMENT * 3 // 4 :]}"
            self.unread.append(f"{name} (the middle)")
        if (clean := masked(text)) != text:
            self.run.remark("privacy.masked_in", name=name)
        self.context.documents.append(Said(author=name, text=clean))


def _words_with(text: str, part: str) -> str:
    return " ".join(word for word in text.split() if part.lower() in word.lower())
