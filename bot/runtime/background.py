"""Work that a run starts early, and that may go on beyond the step that started it.

None of it is durable. After a crash, the step that needs a result starts the work again.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

T = TypeVar("T")
# A run's id, leg and fence token. What an earlier attempt began works in a folder that may be gone.
Attempt = tuple[int, int, int | None]

_tasks: dict[Attempt, dict[Hashable, asyncio.Task[Any]]] = {}


def start(attempt: Attempt, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
    """Give the task with this key, and start it if there is none."""
    tasks = _tasks.setdefault(attempt, {})
    if key not in tasks:
        tasks[key] = asyncio.create_task(work())
    return tasks[key]


def find(attempt: Attempt, key: Hashable) -> asyncio.Task[Any] | None:
    return _tasks.get(attempt, {}).get(key)


async def stop(attempt: Attempt, key: Hashable) -> None:
    """End and forget this task if it is still under way. A finished one keeps its result."""
    if (task := find(attempt, key)) and not task.done():
        await _end([_tasks[attempt].pop(key)])


async def stop_all(attempt: Attempt) -> None:
    await _end(list(_tasks.pop(attempt, {}).values()))


async def _end(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
