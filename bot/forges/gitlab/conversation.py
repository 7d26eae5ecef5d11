"""The notes on merge requests and issues: reading them, and adding to them once."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.calls import create_once
from bot.forges.forge import Comment, ForgeError, Issue, LineNote, Posted, ignoring
from bot.forges.gitlab.shapes import (
    DEVELOPER,
    DiffRefs,
    Event,
    Member,
    MergeRequest,
    Note,
    Position,
    Project,
    Ticket,
    User,
)
from bot.forges.posts import (
    HUNK_LINES,
    MARK,
    as_query,
    format_title,
    marker,
    truncate_issue,
    with_marker,
    with_notes,
    without_marker,
    written_at,
)
from bot.forges.rest import RestClient
from bot.forges.rights import Writers
from bot.forges.text import without_commands

# Well under GitLab's million, which it counts in bytes in places.
BODY_LIMIT = 250_000
# A verdict is a system note, which a review's summary precedes as a note of its own.
VERDICTS: dict[str, Literal["approved", "changes"]] = {
    "approved this merge request": "approved",
    "requested changes": "changes",
}
NOTED = ("Issue", "MergeRequest")
ONE_REVIEW = timedelta(seconds=5)
ROBOT = re.compile(r"(?:project|group)_\d+_bot|service_account_")


class File(BaseModel):
    content: str


class GitLabComments:
    """The part of the client that deals with comments, reviews and issues."""

    def __init__(self, api: RestClient) -> None:
        self._api = api
        self._writers = Writers(self._can_write)
        self._posting = asyncio.Lock()
        self._own_user: User | None = None

    async def feedback(self, number: int) -> list[Comment]:
        said: list[tuple[Note, Comment]] = []
        files: dict[tuple[str, str], list[str]] = {}
        for note in await self._notes(f"/merge_requests/{number}"):
            if not note.system:
                comment = await self._comment(note)
                if note.position:
                    await self._add_hunk(comment, note.position, files)
                said.append((note, comment))
            elif verdict := VERDICTS.get(note.body):
                if not (said and _is_summary_of(said[-1][0], note)):
                    said.append((note, (await self._comment(note)).model_copy(update={"body": ""})))
                said[-1][1].verdict = verdict
            elif note.body == "unapproved this merge request":
                said = [(n, c) for n, c in said if (n.author, c.verdict) != (note.author, "approved")]
        return [comment for _, comment in said]

    async def recent_comments(self, since: float) -> list[Posted]:
        """Read the latest notes from the project's events, newest first, since no call lists them."""
        found, day_before = list[Posted](), as_query(since - 86400)[:10]
        async for event in self._api.each(list[Event], "/events", action="commented", after=day_before):
            if (at := event.created_at.timestamp()) < since:
                break
            note = event.note
            if not note or note.secret or note.system:
                continue
            if (number := note.noteable_iid) and note.noteable_type in NOTED:
                comment, on_pull = await self._comment(note), note.noteable_type == "MergeRequest"
                found.insert(0, Posted(comment=comment, number=number, on_pull=on_pull, changed_at=at))
        return found

    async def comment(self, number: int, text: str, *, key: str, on_issue: bool = False) -> None:
        api, path = self._api, f"/merge_requests/{number}"
        if on_issue or await api.find(Ticket, path) is None:
            path = f"/issues/{number}"
        await self._post(path, "notes", text, key)

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        """Post the notes on lines one by one, and then the text, which marks the review as complete."""
        path, refused = f"/merge_requests/{number}", []
        if await self._posted(path, key):
            return
        refs = (await self._api.call(MergeRequest, "GET", path)).diff_refs
        if refs and refs.head_sha != commit:
            refs = None
        for index, note in enumerate(notes):
            if not (refs and await self._post_on_line(path, refs, note, f"{key}:{index}")):
                refused.append(note)
        await self._post(path, "notes", with_notes(text, refused), key)

    async def _post_on_line(self, path: str, refs: DiffRefs, note: LineNote, key: str) -> bool:
        paths = {"new_path": note.path, "old_path": note.old_path or note.path}
        lines = {"new_line": note.line} | ({"old_line": note.old_line} if note.old_line else {})
        position = {"position_type": "text", **refs.model_dump(), **paths, **lines}
        with ignoring("refused"):
            await self._post(path, "discussions", note.text, key, position=position)
            return True
        return False

    async def _post(self, path: str, kind: str, text: str, key: str, **more: object) -> None:
        api, fields = self._api, {"body": without_commands(with_marker(text, key, BODY_LIMIT)), **more}
        async with self._posting:
            await create_once(
                lambda: self._posted(path, key),
                lambda _: api.create(object, f"{path}/{kind}", fields),
                api.sleep,
            )

    async def _posted(self, path: str, key: str) -> Note | None:
        me, notes = await self._own_id(), await self._notes(path)
        return next((n for n in notes if n.body.startswith(marker(key)) and n.author.id == me), None)

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        api = self._api
        if not (await api.call(Project, "GET", "")).issues_enabled:
            return None
        fields = {
            "title": format_title(title),
            "description": without_commands(with_marker(body, key, BODY_LIMIT)),
        }

        async def find() -> Ticket | None:
            async for ticket in api.each(list[Ticket], "/issues", author_id=str(await self._own_id())):
                if (ticket.description or "").startswith(marker(key)):
                    return ticket
            return None

        async with self._posting:
            ticket = await create_once(find, lambda _: api.create(Ticket, "/issues", fields), api.sleep)
        return ticket.web_url

    async def issue(self, number: int, *, pull: bool = False) -> Issue | None:
        for kind in ["merge_requests"] if pull else ["issues", "merge_requests"]:
            path = f"/{kind}/{number}"
            if ticket := await self._api.find(Ticket, path):
                break
        else:
            return None
        if ticket.confidential:
            raise ForgeError(
                "rights",
                f"Issue #{number} is confidential, so the bot won't read it. Paste what it may know.",
            )
        comments = [(note.author.username, note.body) for note in await self._notes(path) if not note.system]
        body = ticket.description or ""
        return truncate_issue(
            Issue(number=number, url=ticket.web_url, title=ticket.title, body=body, comments=comments)
        )

    async def _notes(self, path: str) -> list[Note]:
        """List the notes, without internal ones, which must reach neither the chat nor a PR."""
        notes = self._api.each(list[Note], f"{path}/notes", sort="asc", order_by="created_at")
        return [note async for note in notes if not note.secret]

    async def login(self) -> str:
        return (await self._user()).username

    async def _own_id(self) -> int:
        return (await self._user()).id

    async def _user(self) -> User:
        if self._own_user is None:
            self._own_user = await self._api.call(User, "GET", f"{self._api.url}/user")
        return self._own_user

    async def _comment(self, note: Note) -> Comment:
        # Anyone can type a marker.
        ours = note.body.startswith(MARK) and note.author.id == await self._own_id()
        person = not ROBOT.match(note.author.username)
        return Comment(
            id=f"note-{note.id}",
            author=note.author.username,
            body=without_marker(note.body) if ours else note.body,
            trusted=person and not ours and await self._writers.include(str(note.author.id)),
            ours=ours,
            robot=not person,
            written_at=None if note.position or note.system else written_at(note.created_at, note.updated_at),
        )

    async def _add_hunk(
        self, comment: Comment, at: Position, files: dict[tuple[str, str], list[str]]
    ) -> None:
        """Give the comment its place and its hunk, which is read from the file since a note has none."""
        removed = at.old_line and not at.new_line
        path, line, commit = (
            (at.old_path, at.old_line, at.base_sha) if removed else (at.new_path, at.new_line, at.head_sha)
        )
        comment.path, comment.line = path, line
        if not (path and line and commit):
            return
        if (commit, path) not in files:
            file = await self._api.find(File, f"/repository/files/{quote(path, safe='')}", ref=commit)
            files[commit, path] = b64decode(file.content).decode(errors="replace").split("\n") if file else []
        start = max(line - HUNK_LINES, 0)
        if lines := files[commit, path][start:line]:
            header = f"@@ {'-' if removed else '+'}{start + 1},{len(lines)} @@"
            comment.hunk = "\n".join([header, *(f" {each}" for each in lines)])

    async def _can_write(self, user_id: str) -> bool:
        member = await self._api.find(Member, f"/members/all/{user_id}")
        return member is not None and member.access_level >= DEVELOPER


def _is_summary_of(note: Note, verdict: Note) -> bool:
    together = note.author == verdict.author and verdict.created_at - note.created_at <= ONE_REVIEW
    return together and not note.system and note.position is None
