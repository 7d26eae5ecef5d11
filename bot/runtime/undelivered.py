"""What happens to a message that can't go where it was meant to: someone else gets it, or is told."""

import re

from sqlalchemy.orm import Session

import prompts
from bot.domain.chat import Channel, ForgePlace, bare_uid
from bot.domain.request import Asker, Request
from bot.runtime.worker import Worker
from bot.store import outbox, passes
from bot.store.budget import today
from bot.store.report import repo_of
from bot.store.tables import KeyValue, Outgoing, Task
from bot.store.tasks import runs_of

NOTICE = "undelivered:"
LAST_WROTE = "last wrote:"


def remember_place(session: Session, asker: Asker, language: str) -> None:
    """Store where a person last wrote, so that they can be told there if they take no DM."""
    if asker.in_shared_place and not asker.on_forge:
        facts = {"asker": asker.model_dump(), "text": "", "language": language}
        session.merge(KeyValue(name=LAST_WROTE + bare_uid(asker.uid), facts=facts))


class Undelivered:
    def __init__(self, worker: Worker, session: Session, message: Outgoing) -> None:
        assert message.target
        self.worker, self.session, self.message = worker, session, message
        self.channel = Channel.from_target(message.target)
        self.task = session.get(Task, message.task_id) if message.task_id else None
        self.run = runs_of(session, self.task.id)[-1] if self.task else None
        # A long text's later parts end in "+1", and a copy for another target in that target.
        self.key = re.sub(r"\+\d+$", "", message.key)
        self.is_copy = self.key.endswith(f":{message.target}")

    def withheld(self) -> None:
        """Handle a message whose reader has lost access. The requester's go to the approvers."""
        is_news = not (self.is_copy or self.message.message_id or self.key.startswith(("progress:", NOTICE)))
        if self.task and is_news:
            for uid in self.worker.rights.approvers(repo_of(self.task, self.worker.config)):
                self._forward(uid)

    def refused(self) -> None:
        if self.key.startswith(NOTICE) or self.message.message_id:
            return
        if self.channel.is_dm:
            self._no_dm()
        elif self.is_copy:
            self._tell_requester("no_group", target=self.channel.target)
        elif not self.key.startswith("progress:"):
            first = outbox.find(self.session, self.key) or self.message
            asker = self.run.request.asker if self.run else None
            if uid := first.mention_uid or (asker.uid if asker and asker.via != "terminal" else None):
                self._forward(uid)

    def as_text(self, limit: int) -> None:
        """Post a file that Octo won't store as text."""
        message, language = self.message, self.run.request.language if self.run else "en"
        note = prompts.say("reach.no_upload", language, name=message.file_name, cut=len(message.text) > limit)
        text = "\n".join([note, "````", message.text[:limit].replace("````", "''''"), "````"])
        if message.picture_id:
            text = prompts.say("untested.picture_not_sent", language, name=message.file_name)
        outbox.post(self.session, f"{message.key}:text", message.target, text, task=self.task)

    def _forward(self, uid: str) -> None:
        """Send the message to another person, under the key of their own copy, so that they get it once."""
        message, target = self.message, f"dm:{uid}"
        key = f"{self.key}:{target}{message.key.removeprefix(self.key)}"
        outbox.post(
            self.session,
            key,
            target,
            message.text,
            task=self.task,
            file_name=message.file_name,
            picture_id=message.picture_id,
            wait_id=message.wait_id,
        )

    def _no_dm(self) -> None:
        uid, task, me = bare_uid(self.channel.id), self.task, self.worker.me
        asked_for_it = bool(task and self.run and uid in (task.requester, self.run.requester))
        original = outbox.find(self.session, self.key.removesuffix(f":{self.channel.target}"))
        if asked_for_it and self.is_copy and original and not original.error:
            return  # They read it where they asked.
        name, bot_uid = self.worker.roster.name_of(uid), me.uid if me else ""
        facts = {"name": name, "uid": uid, "bot_uid": bot_uid, "task": task.name if task else ""}
        reason = "approval" if self.message.wait_id else "review" if self.key.startswith("review:") else ""
        reason = "link" if passes.holds_link(self.message) else reason
        subject = f"{task.id}:{self.message.wait_id}:{reason}" if task else self.key
        if there := self._where_to_find(uid, name):
            text = prompts.say("reach.no_dm", there.language, who=there.asker.address, reason=reason, **facts)
            outbox.post(
                self.session, f"{NOTICE}{uid}:{subject}", there.asker.place, text, mention=there.asker
            )
        if self.run and not asked_for_it and not (there and there.asker.place == outbox.place_of(self.run)):
            self._tell_requester("not_reached", **facts)
        # Only the owner can let the bot have a friend, and is always one.
        if not there and me and me.owner and bare_uid(me.owner) != uid:
            text = prompts.say("reach.not_reached", "en", **facts)
            outbox.post(self.session, f"{NOTICE}{uid}:owner:{today()}", f"dm:{me.owner}", text)

    def _where_to_find(self, uid: str, name: str) -> Request | None:
        """Find a place for this person: the task's thread, where they last wrote, or a group of theirs."""
        members = self.worker.roster.members
        mark = self.session.get(KeyValue, LAST_WROTE + uid)
        last = Request.model_validate(mark.facts) if mark else None
        places = [self.task.thread if self.task else None, last.asker.place if last else None]
        places += [f"thread:{group}" for group, uids in members.items() if uid in uids]
        known = last or (self.run.request if self.run else None)
        for place in places:
            if place and place.startswith("thread:"):
                person = Asker(uid=uid, name=last.asker.name if last else name, place=place, via="queue")
                if uid in members.get(person.group or "", [uid]):
                    return Request(asker=person, text="", language=known.language if known else "en")
        return None

    def _tell_requester(self, code: str, /, **facts: str) -> None:
        place = outbox.place_of(self.run) if self.run else None
        # The notice names Octo's users and groups.
        if self.run and place != self.channel.target and not ForgePlace.of(place):
            text = prompts.say(f"reach.{code}", self.run.request.language, **facts)
            key = f"{NOTICE}{self.run.id}:{self.channel.target}"
            outbox.post(self.session, key, place, text, task=self.task)
