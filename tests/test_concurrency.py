import asyncio

import pytest

from bot.domain.concurrency import both


async def test_the_first_ones_error_wins_although_it_comes_later():
    failed = asyncio.Event()

    async def first():
        await failed.wait()
        raise KeyError

    async def second():
        failed.set()
        raise ValueError

    with pytest.raises(KeyError):
        await both(first(), second())


async def test_the_second_does_not_outlive_the_first_ones_error():
    failed, endless = asyncio.Future(), asyncio.Future()
    failed.set_exception(KeyError())
    with pytest.raises(KeyError):
        await both(failed, endless)
    assert endless.cancelled()
