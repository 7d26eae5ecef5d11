"""People, channels, history, and the rules that decide what reaches the bot's queue."""

import asyncio
import copy
import itertools
import re
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote as url_quote

from tests.servers.octo.cards import text_of

DM, GROUP, THREAD = 1, 2, 5
DELETED = 3


@dataclass
class Sent:
    """A message that the bot posted."""

    id: str
    channel_id: str
    channel_type: int
    payload: dict
    versions: list[str]
    actions: list[dict] = field(default_factory=list)
    file: tuple[str, bytes] | None = None

    @property
    def buttons(self):
        """The titles of those that the card has now."""
        return [action["title"] for action in self.actions]

    @property
    def text(self):
        return self.versions[-1]

    @property
    def mentions(self):
        return self.payload.get("mention", {}).get("uids", [])


@dataclass
class Thread:
    channel_id: str
    group: str
    name: str
    source_message_id: int | None = None
    status: int = 1


def bare(uid):
    return re.sub(r"^s[0-9a-f]{32}_", "", uid)


class Chat:
    bot_uid = "4hx7m2pa_bot"
    bot_name = "octo-code"
    owner = "u_ann"

    def __init__(self, mode):
        assert mode in ("new", "old"), f'mode is "new" or "old", not {mode!r}'
        self.mode = mode
        self.names = {
            "u_ann": "Ann",
            "u_bob": "Bob",
            "u_eve": "Eve",
            "helper_bot": "Helper",
            self.bot_uid: self.bot_name,
        }
        self.friends = {self.owner}
        # As while octo-server, Redis or MySQL is down: messages are stored, and no event is queued.
        self.drops_events = False
        self.storage_down = False
        self.groups = {}
        self.threads = []
        self.history = defaultdict(list)
        self.queue = []
        self.sent = []
        self.cards = False
        self.files = {}
        self._clicks = set()
        # Too long for a float, as real ids are.
        self._ids = itertools.count(2_071_000_000_000_000_001)
        self._event_ids = itertools.count(1001, 3)
        self._changed = asyncio.Event()
        self.group = self.add_group(["u_ann", "u_bob", "u_eve", "helper_bot"])

    def add_group(self, members, *, with_bot=True):
        group = uuid.uuid4().hex
        self.groups[group] = [*members, self.bot_uid] if with_bot else list(members)
        for uid in members:
            self.names.setdefault(uid, uid.removeprefix("u_").title())
        return group

    def add_thread(self, name, *, group=None, source_message_id=None):
        group = group or self.group
        thread = Thread(f"{group}____{next(self._ids)}", group, name, source_message_id)
        self.threads.append(thread)
        self.store("", {"type": 1100, "content": f"Thread created: {name}"}, group)
        return thread.channel_id

    def delete_thread(self, channel):
        next(thread for thread in self.threads if thread.channel_id == channel).status = DELETED
        self.history.pop(channel, None)

    def say(self, uid, text, *, channel=None, mention=None, quote=None, **delivery):
        """Type a message and return its event.

        It mentions the bot by default, except in a DM. `quote` is a Sent, an event or a text.
        `delivery` is as for `say_payload`.
        """
        payload = {"type": 1, "content": text}
        if mention or (mention is None and channel is not None):
            entity = {"uid": self.bot_uid, "offset": 0, "length": len(self.bot_name) + 1}
            payload["content"] = f"@{self.bot_name} {text}"
            payload["mention"] = {"uids": [self.bot_uid], "entities": [entity]}
        if quote is not None:
            payload["reply"] = self._reply(quote)
        return self.say_payload(uid, payload, channel=channel, **delivery)

    def say_payload(self, uid, payload, *, channel=None, age=0, queue=True, event_id=None):
        """Post any payload, `age` seconds ago. A small `event_id` makes it a late arrival."""
        message = self.store(uid, payload, channel or bare(uid), age=age)
        event = self._event(message, channel, event_id)
        if channel is None and bare(uid) not in self.friends:
            self.store(self.bot_uid, {"type": 1, "content": "请先添加好友"}, bare(uid))
        elif queue and not self.drops_events and (channel is None or self._wakes_bot(event["message"])):
            self._enqueue(event)
        return event

    def click(self, uid, sent, title):
        """Press a button and return the event. Octo drops a repeat, and all clicks where cards are off.

        A button that has been taken away still works, as on a screen that has not caught up.
        """
        offered = [action for action in sent.payload["card"]["actions"] if action["title"] == title]
        assert offered, f"The card never had a button {title!r}. It has {sent.buttons}"
        data = {
            "message_id": sent.id,
            # Some revisions name the bot as a DM's channel.
            "channel_id": self.bot_uid if sent.channel_type == DM else sent.channel_id,
            "channel_type": sent.channel_type,
            "action_id": offered[0]["id"],
            "data": offered[0].get("data"),
            "inputs": None,
            "operator_uid": uid,
            "client_token": uuid.uuid4().hex,
            "acted_at": int(time.time()),
        }
        event = {"event_id": next(self._event_ids), "event_type": "card_action", "event_data": data}
        claim = (sent.id, data["action_id"], uid)
        if self.cards and self.mode == "new" and claim not in self._clicks:
            self._clicks.add(claim)
            self._enqueue(event)
        return event

    def add_file(self, name, content):
        """Store a file, and return the relative URL that a payload would carry."""
        url = f"file/preview/chat/{uuid.uuid4().hex}/{url_quote(name)}"
        self.files[url] = content
        return url

    def redeliver(self, event):
        """Queue the same message again, under a new event id."""
        self._enqueue({**event, "event_id": next(self._event_ids)})

    async def wait_for(self, matches, timeout=60):
        """The bot's first message that matches, whether it is already there, new or edited."""
        try:
            return await self.until(lambda: next(filter(matches, self.sent), None), timeout)
        except TimeoutError:
            listing = "\n".join(f"  to {m.channel_id}: {m.versions!r}" for m in self.sent) or "  nothing"
            raise AssertionError(f"No message matched in {timeout} s. The bot sent:\n{listing}") from None

    async def until(self, condition, timeout=60):
        """Wait until `condition()` is true, and return it. It is checked after every call and message."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                await self._changed.wait()
        return result

    def notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    def store(self, uid, payload, channel, *, age=0):
        message = {
            "message_id": next(self._ids),
            "message_seq": len(self.history[channel]) + 1,
            "from_uid": uid,
            "timestamp": int(time.time() - age),
            "payload": copy.deepcopy(payload),
        }
        self.history[channel].append(message)
        return message

    def post_as_bot(self, channel, channel_type, payload):
        """Return the new message's id, which Octo hands out even for a thread that is gone."""
        if channel_type == THREAD and not any(
            t.channel_id == channel and t.status != DELETED for t in self.threads
        ):
            return next(self._ids)
        message = self.store(self.bot_uid, payload, bare(channel))
        sent = Sent(str(message["message_id"]), channel, channel_type, payload, [text_of(payload)])
        sent.actions = payload.get("card", {}).get("actions", [])
        if payload.get("type") in (2, 8):
            sent.file = (payload["name"], self.files[payload["url"]])
        self.sent.append(sent)
        if channel_type != DM:
            event = self._event(message, channel)
            if self._wakes_bot(event["message"]):
                self._enqueue(event)
        return message["message_id"]

    def _event(self, message, channel, event_id=None):
        message = copy.deepcopy(message)
        if channel is not None:
            message |= {"channel_id": channel, "channel_type": THREAD if "____" in channel else GROUP}
        return {"event_id": event_id or next(self._event_ids), "message": message}

    def _enqueue(self, event):
        self.queue.append(event)
        self.queue.sort(key=lambda queued: queued["event_id"])
        self.notify()

    def _wakes_bot(self, message):
        payload = message["payload"]
        if not isinstance(payload, dict):
            return False
        if payload.get("robot_id") == self.bot_uid:
            return True
        if "mention" not in payload:
            return bool(re.search(rf"@{self.bot_uid}(\s|$)", str(payload.get("content"))))
        mention = payload["mention"] if isinstance(payload["mention"], dict) else {}
        uids = mention.get("uids") or []
        all_ais = mention.get("ais") and self.mode == "new" and message["channel_type"] == GROUP
        if all_ais and self.bot_uid not in uids:
            uids = mention["uids"] = [*uids, self.bot_uid]
        return self.bot_uid in uids

    def _reply(self, quote):
        if isinstance(quote, str):
            message_id, uid, payload = next(self._ids), "u_bob", {"type": 1, "content": quote}
        elif isinstance(quote, Sent):
            message_id, uid, payload = quote.id, self.bot_uid, {"type": 1, "content": quote.text}
        else:
            message_id, uid, payload = (quote["message"][k] for k in ("message_id", "from_uid", "payload"))
        name = self.names.get(uid, uid)
        return {"message_id": str(message_id), "from_uid": uid, "from_name": name, "payload": payload}
