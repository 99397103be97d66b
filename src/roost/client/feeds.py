"""Things to iterate over, with `for` or `async for`. Nothing is requested until then."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from typing import Generic

from roost.client.sync_async import M, Modal, T, operation


class Feed(Modal[M], Generic[T, M]):
    """Each iteration starts afresh, and leaving the loop frees its connection."""

    def __init__(self, mode: M, batches: Callable[[], AsyncGenerator[Sequence[T]]]) -> None:
        super().__init__(mode)
        self._batches = batches  # in batches, so that a blocking loop changes threads once a page

    def __iter__(self) -> Iterator[T]:
        # Once this generator is dropped, the loop's own finalizer closes `batches`.
        mode, batches = self._blocking("async for"), self._batches()

        async def next_batch() -> Sequence[T] | None:
            return await anext(batches, None)

        while (batch := mode.run(next_batch())) is not None:
            yield from batch

    def __aiter__(self) -> AsyncIterator[T]:
        self._awaiting("for")
        return items(self)


class Pages(Feed[T, M]):
    """A list, fetched a page at a time."""

    @operation
    async def all(self) -> list[T]:
        return [item async for item in items(self)]

    @operation
    async def first(self) -> T | None:
        return await first(self)


async def items(feed: Feed[T, M]) -> AsyncGenerator[T]:
    """For the client's own coroutines, whatever the mode."""
    async with aclosing(feed._batches()) as batches:
        async for batch in batches:
            for item in batch:
                yield item


async def first(feed: Feed[T, M]) -> T | None:
    async with aclosing(items(feed)) as found:
        return await anext(found, None)
