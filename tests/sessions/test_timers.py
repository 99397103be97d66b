import asyncio
from contextlib import suppress

from roost.runtime import timers


async def test_recurring_work_ends_even_if_it_loses_a_cancellation(monkeypatch):
    monkeypatch.setattr(timers, "CANCEL_AGAIN_SECS", 0.01)
    begun, others = asyncio.Event(), asyncio.all_tasks()

    async def work():
        begun.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    async with timers.every(3600, work):
        await begun.wait()

    assert asyncio.all_tasks() == others
