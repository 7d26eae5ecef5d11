"""The messages that the dispatcher is reading, or that are kept for it while the model is away."""

import asyncio
import itertools
import time
from dataclasses import dataclass

import prompts
from bot.app.dispatcher.reading import Reading, read_message
from bot.store import outbox
from bot.understanding import Understood
from handlers.chat.turn import Turn

AT_ONCE = 8
# After that, acting on a message would surprise its writer.
KEPT_SECONDS = 3600
FIRST_PAUSE, LONGEST_PAUSE = 2.0, 60.0

Writer = tuple[str, str]


@dataclass
class Pending:
    task: asyncio.Task[None]
    # The model is away, so the writer's commands no longer wait for this message.
    is_kept: bool = False


class ReadingQueue:
    """One person's messages in one place are read in order. Other people's don't wait for them."""

    def __init__(self) -> None:
        self._pending: dict[Writer, dict[int, Pending]] = {}
        self._room = asyncio.Semaphore(AT_ONCE)

    def add(self, writer: Writer, message: int, task: asyncio.Task[None]) -> None:
        """Queue a message behind the writer's earlier ones, until the task that reads it is done."""

        def forget(_: object) -> None:
            del self._pending[writer][message]
            if not self._pending[writer]:
                del self._pending[writer]

        self._pending.setdefault(writer, {})[message] = Pending(task)
        task.add_done_callback(forget)

    def holds_up(self, writer: Writer) -> bool:
        """Whether this person's next message has to wait, because an earlier one is being read."""
        first = next(iter(self._pending.get(writer, {}).values()), None)
        return first is not None and not first.is_kept

    def drop(self, writer: Writer) -> list[int]:
        """Stop reading this person's messages, and list them."""
        return [message for message, each in self._pending.get(writer, {}).items() if each.task.cancel()]

    async def read(
        self, writer: Writer, message: int, received_at: float, turn: Turn, understood: Understood
    ) -> Reading:
        """Read the message once the writer's earlier ones are done, and try again while the model is away."""
        own, pause = self._pending[writer][message], FIRST_PAUSE
        if earlier := list(itertools.takewhile(lambda each: each is not own, self._pending[writer].values())):
            _tell_kept(turn, own)
            await asyncio.wait([each.task for each in earlier])
        while True:
            async with self._room:
                reading = await read_message(turn, understood)
            if not reading.is_away or time.time() - received_at > KEPT_SECONDS:
                return reading
            _tell_kept(turn, own)
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)


def _tell_kept(turn: Turn, pending: Pending) -> None:
    pending.is_kept = True
    with turn.worker.db.write() as session:
        outbox.post(
            session, f"kept:{turn.key}", turn.asker.place, prompts.say("talk.kept", turn.request.language)
        )
