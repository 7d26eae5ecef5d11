"""Octo's bot API. No call is retried here: Octo has no idempotency, so only the caller knows what is safe."""

import json
import re
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from typing import Any

import httpx

from bot.domain.chat import (
    PLAIN_ID,
    THREAD,
    THREAD_SEPARATOR,
    Attachment,
    Button,
    Channel,
    Identity,
    Member,
    Message,
    Person,
    bare_uid,
)
from bot.octo import cards, files
from bot.octo.errors import CHECK_TOKEN, CHECK_URL, OctoError, read_failure
from bot.octo.events import as_event, read_stored, stored_payload
from bot.octo.mentions import mention_field
from bot.octo.payloads import FILE, IMAGE, TEXT, as_object, as_objects, as_text

_TIMEOUT = 15
_KEY_FIELD = "octo_code_key"
_HISTORY_PAGE = 200
_THREAD_PAGE = 100
_MAX_PAGES = 5
_THREAD_NAME_LENGTH = 100
_THREAD_DELETED = 3
_CARD_PROFILE_KEPT = 300
_THREAD_SWITCH_KEPT = 60
_SETTINGS = "v1/common/appconfig"


class OctoClient:
    """Calls Octo's bot API. Every method raises OctoError when the call fails."""

    def __init__(
        self,
        api_url: str,
        token: str,
        http: httpx.AsyncClient,
        *,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._root = api_url.rstrip("/")
        self._base = f"{self._root}/v1/bot/"
        self._token = token.strip()
        self._http = http
        self._clock = clock
        self._has_cards = False
        self._has_cards_until = 0.0
        self._threads_on_until = 0.0

    async def register(self) -> Identity:
        # The answer repeats the token, so it must never reach an error or a log.
        answer = as_object(await self._call("POST", "register", {"agent_platform": "octo-code"}))
        uid = as_text(answer.get("robot_id"))
        if not uid:
            raise _unreadable("register")
        return Identity(
            uid=uid, name=as_text(answer.get("name")) or uid, owner=as_text(answer.get("owner_uid"))
        )

    async def events(self, wait: int) -> list[dict[str, Any]]:
        """Fetch the unacked events. Old servers ignore `wait` and answer at once."""
        # A smaller id can arrive after a larger one, so a moving cursor would lose events.
        body = {"event_id": 0, "limit": 100, "wait": wait}
        answer = await self._call("POST", "events", body, timeout=wait + _TIMEOUT)
        return as_objects(as_object(answer).get("results"))

    async def ack(self, event_id: int) -> None:
        await self._call("POST", f"events/{_segment(str(event_id), 'an event id')}/ack")

    async def heartbeat(self) -> None:
        await self._call("POST", "heartbeat")

    async def set_commands(self, commands: Mapping[str, str]) -> None:
        """Replace the slash menu. Maps each command, with or without its slash, to a description."""
        menu = [{"command": f"/{name.lstrip('/')}", "description": text} for name, text in commands.items()]
        await self._call("POST", "setCommands", {"commands": menu})

    async def send(self, channel: Channel, text: str, *, key: str, mention: Person | None = None) -> str:
        """Post a message and return its id. If this fails, ask `find_sent` before sending again."""
        payload = {"type": TEXT, "content": text, "mention": mention_field(text, mention)}
        return await self._post(channel, payload, key)

    async def edit(self, channel: Channel, message_id: str, text: str) -> None:
        """Replace a message's text. "Not found" is retryable, since it can mean "not stored yet"."""
        await self._replace(channel, message_id, {"type": TEXT, "content": text})

    async def has_cards(self) -> bool:
        """Whether buttons work. Sending proves nothing: old servers take a card and pass on no click."""
        if self._clock() >= self._has_cards_until:
            try:
                self._has_cards = cards.takes_clicks(await self._call("GET", "card/profile"))
            except OctoError as error:
                if error.retryable or error.unauthorised:
                    raise
                self._has_cards = False
            self._has_cards_until = self._clock() + _CARD_PROFILE_KEPT
        return self._has_cards

    async def send_card(
        self,
        channel: Channel,
        text: str,
        buttons: Sequence[Button],
        *,
        key: str,
        mention: Person | None = None,
    ) -> str:
        """Post a message with buttons, as `send` does. Ask `has_cards` first."""
        # No entities: they point into a `content`, and a card has none.
        payload = cards.card(text, buttons) | {"mention": mention_field("", mention)}
        return await self._post(channel, payload, key)

    async def close_card(self, channel: Channel, message_id: str, text: str) -> None:
        """Take the buttons away. `edit` won't do: a card can't become a text."""
        await self._replace(channel, message_id, cards.card(text, []))

    async def send_file(self, channel: Channel, name: str, content: bytes, *, key: str) -> str:
        """Post a file, as `send` does. The name gains `.txt` unless every server takes its extension."""
        name = files.upload_name(name)
        url = await self._upload(name, content)
        fields = {"url": url, "name": name, "extension": name.rpartition(".")[2], "size": len(content)}
        return await self._post(channel, {"type": FILE, **fields, "mention": mention_field("", None)}, key)

    async def send_picture(
        self, channel: Channel, name: str, png: bytes, size: tuple[int, int], caption: str, *, key: str
    ) -> str:
        """Post a picture, as `send` does."""
        fields = {"url": await self._upload(name, png), "name": name, "width": size[0], "height": size[1]}
        payload = {"type": IMAGE, **fields, "caption": caption, "mention": mention_field("", None)}
        return await self._post(channel, payload, key)

    async def download(self, attachment: Attachment, *, limit: int, hosts: Collection[str] = ()) -> bytes:
        """Download at most `limit` bytes, from Octo or from `hosts` (each `host` or `host:port`)."""
        return await files.download(self._http, self._base, self._login(), attachment, limit, hosts)

    async def find_sent(self, channel: Channel, key: str, me: Identity) -> str | None:
        """Find the id of our message with this key, among the channel's last thousand."""
        async for entries in self._history_pages(channel):
            for entry in entries:
                ours = bare_uid(as_text(entry.get("from_uid"))) == bare_uid(me.uid)
                if ours and as_object(stored_payload(entry)).get(_KEY_FIELD) == key:
                    return str(entry.get("message_id"))
        return None

    async def history(self, channel: Channel, *, before_seq: int, limit: int) -> list[Message]:
        """Fetch the readable ones of the `limit` (at most 200) entries before `before_seq`, oldest first.

        They include the bot's own, as first sent: Octo applies no edits here.
        """
        # To Octo, a start of 0 means the latest and a limit of 0 means 50.
        if before_seq <= 1 or limit <= 0:
            return []
        entries = await self._page_back(channel, before_seq - 1, min(limit, _HISTORY_PAGE))
        return [message for entry in entries if (message := read_stored(entry, channel))]

    async def events_since(self, channel: Channel, since: float, me: Identity) -> list[dict[str, Any]]:
        """Rebuild the events of a channel's messages from that time on, from its last thousand."""
        found: list[dict[str, Any]] = []
        async for entries in self._history_pages(channel):
            recent = [
                each for each in entries if isinstance(at := each.get("timestamp"), int) and at >= since
            ]
            found = [event for each in recent if (event := as_event(each, channel, me))] + found
            if len(recent) < len(entries):
                break
        return found

    async def can_post(self, channel: Channel) -> bool:
        """Whether a message would be seen there. Nothing is sent: history takes the same permission."""
        try:
            await self._page_back(channel, 0, 1)
        except OctoError as error:
            if error.retryable or error.unauthorised:
                raise
            return False
        return not channel.is_thread or await self.thread_is_open(channel)

    async def has_threads(self) -> bool | None:
        """Whether people can open threads, or None if Octo won't say. The bot's routes work either way."""
        if self._clock() < self._threads_on_until:
            return True
        if (settings := await self._settings(self._root)) is None:
            return None
        # A server that lists no such switch has none.
        if on := bool(settings.get("thread_on", True)):
            self._threads_on_until = self._clock() + _THREAD_SWITCH_KEPT
        return on

    async def better_url(self) -> str | None:
        """Give the address with `/api`, if ours lacks it and the server has it. The other is slower."""
        better = f"{self._root}/api"
        return better if not self._root.endswith("/api") and await self._settings(better) else None

    async def thread_is_open(self, thread: Channel) -> bool:
        """Whether people can read it. Octo also takes messages for deleted, unknown and disabled threads."""
        group, _, short_id = thread.id.partition(THREAD_SEPARATOR)
        try:
            found = await self._call("GET", _group_route(group, f"threads/{_segment(short_id, 'a thread')}"))
        except OctoError as error:
            if error.is_outage or error.status >= 500:
                raise
            return False
        return as_object(found).get("status") != _THREAD_DELETED and await self.has_threads() is not False

    async def create_thread(self, group: str, name: str, source_message_id: str) -> Channel | None:
        """Open a thread, or return None if threads are off. On failure, try `find_thread` first."""
        if not await self.has_threads():
            return None
        body: dict[str, Any] = {"name": _thread_name(name)}
        # Octo takes only an int64 here, and a relay's message may have another kind of id.
        if re.fullmatch(r"[0-9]{1,19}", source_message_id) and int(source_message_id) < 2**63:
            body["source_message_id"] = int(source_message_id)
        try:
            answer = await self._call("POST", _group_route(group, "threads"), body)
        except OctoError as error:
            if error.code == "no_route":
                return None
            raise
        return _thread_channel(as_object(answer))

    async def find_thread(self, group: str, name: str) -> Channel | None:
        route = _group_route(group, "threads")
        for index in range(1, _MAX_PAGES + 1):
            try:
                answer = await self._call(
                    "GET", route, query={"page_index": index, "page_size": _THREAD_PAGE}
                )
            except OctoError as error:
                if error.code == "no_route":
                    return None
                raise
            threads = as_objects(as_object(answer).get("list"))
            for thread in threads:
                if thread.get("name") == _thread_name(name) and thread.get("status") != _THREAD_DELETED:
                    return _thread_channel(thread)
            if len(threads) < _THREAD_PAGE:
                break
        return None

    async def members(self, group: str) -> list[Member]:
        answer = await self._call("GET", _group_route(group, "members"))
        return [
            Member(uid=uid, name=as_text(member.get("name")) or uid, is_bot=member.get("robot") == 1)
            for member in as_objects(answer)
            if (uid := as_text(member.get("uid")))
        ]

    async def user_name(self, uid: str) -> str | None:
        try:
            answer = await self._call("GET", "user/info", query={"uid": bare_uid(uid)})
        except OctoError as error:
            if error.status == 404:
                return None
            raise
        return as_text(as_object(answer).get("name")) or None

    async def _upload(self, name: str, content: bytes) -> str:
        answer = await self._call("POST", "file/upload", upload=(name, content), timeout=files.TIMEOUT)
        if not (url := as_text(as_object(answer).get("url"))):
            raise _unreadable("file/upload")
        return url

    async def _settings(self, root: str) -> dict[str, Any] | None:
        try:
            return as_object(await self._call("GET", _SETTINGS, public_root=root))
        except OctoError as error:
            if error.is_outage and not error.unauthorised:
                raise
            return None

    async def _post(self, channel: Channel, payload: dict[str, Any], key: str) -> str:
        body = {**_address(channel), "payload": payload | {_KEY_FIELD: key}}
        answer = as_object(await self._call("POST", "sendMessage", body))
        if not answer.get("message_id"):
            raise _unreadable("sendMessage")
        return str(answer["message_id"])

    async def _replace(self, channel: Channel, message_id: str, payload: dict[str, Any]) -> None:
        content = json.dumps(payload, ensure_ascii=False)
        body = {**_address(channel), "message_id": message_id, "content_edit": content}
        await self._call("POST", "message/edit", body)

    def _login(self) -> dict[str, str]:
        # httpx would refuse such a header with an error that quotes it.
        if not re.fullmatch(r"[!-~]+", self._token):
            message = f"The Octo token is empty or has characters that no token has. {CHECK_TOKEN}"
            raise OctoError(message, code="auth_failed", unauthorised=True)
        return {"Authorization": f"Bearer {self._token}"}

    async def _history_pages(self, channel: Channel) -> AsyncIterator[list[dict[str, Any]]]:
        """Yield the last pages of a channel's history, the newest page first."""
        start = 0
        for _ in range(_MAX_PAGES):
            entries = await self._page_back(channel, start, _HISTORY_PAGE)
            yield entries
            oldest = entries[0].get("message_seq") if entries else None
            if not isinstance(oldest, int) or oldest <= 1:
                return
            start = oldest - 1

    async def _page_back(self, channel: Channel, start: int, limit: int) -> list[dict[str, Any]]:
        """Fetch history up to and including `start`, oldest first. A start of 0 means the latest."""
        page = {"start_message_seq": start, "end_message_seq": 0, "limit": limit, "pull_mode": 0}
        answer = await self._call("POST", "messages/sync", {**_address(channel), **page})
        return as_objects(as_object(answer).get("messages"))

    async def _call(
        self,
        method: str,
        route: str,
        body: dict[str, Any] | None = None,
        *,
        query: dict[str, Any] | None = None,
        upload: tuple[str, bytes] | None = None,
        timeout: float = _TIMEOUT,
        public_root: str | None = None,
    ) -> Any:
        login = {} if public_root else self._login()
        headers = login | ({} if upload else {"Content-Type": "application/json"})
        try:
            response = await self._http.request(
                method,
                f"{public_root}/{route}" if public_root else self._base + route,
                # Escaped to ASCII, so half a surrogate pair in relayed text can't fail the call.
                content=None if body is None else json.dumps(body),
                params=query,
                files={"file": upload} if upload else None,
                headers=headers,
                timeout=timeout,
                follow_redirects=False,
            )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise OctoError(f"Octo's address is not an http(s) URL. {CHECK_URL}", code="bad_url") from error
        except httpx.RequestError as error:
            message = f"Octo did not answer {route} ({type(error).__name__}). If this lasts: {CHECK_URL}"
            raise OctoError(message, code="network", retryable=True) from error
        try:
            answer = response.json()
        except ValueError:
            if response.is_success:
                raise _unreadable(route) from None
            answer = None
        if not response.is_success or as_object(answer).get("status") == 0:
            raise read_failure(route, response, answer, self._token)
        return answer


def _address(channel: Channel) -> dict[str, Any]:
    return {"channel_id": channel.id, "channel_type": channel.type}


def _segment(value: str, kind: str) -> str:
    if not PLAIN_ID.fullmatch(value):
        message = f"{value[:80]!r} is not {kind}, so Octo was not called. Check where it came from."
        raise OctoError(message, code="request_invalid")
    return value


def _group_route(group: str, resource: str) -> str:
    return f"groups/{_segment(group, 'a group number')}/{resource}"


def _thread_name(name: str) -> str:
    return " ".join(as_text(name).split())[:_THREAD_NAME_LENGTH].rstrip()


def _thread_channel(thread: dict[str, Any]) -> Channel:
    channel_id = as_text(thread.get("channel_id"))
    if not PLAIN_ID.fullmatch(channel_id):
        raise _unreadable("threads")
    return Channel(id=channel_id, type=THREAD)


def _unreadable(route: str) -> OctoError:
    message = f"The answer to {route} is not what Octo sends. {CHECK_URL}"
    return OctoError(message, status=200, code="bad_answer", retryable=True)
