"""How a workload gets its servers, and how their rounds take turns."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

from benchmarks.compare import archive, startup
from benchmarks.compare.contender import Stage, Start
from benchmarks.compare.figures import Round

Measure = Callable[[Any, int], Coroutine[None, None, Round]]  # takes a server and a size
NextRound = Callable[[], Round]
Arrangement = Callable[[Start, Stage, int], AbstractContextManager[NextRound]]


def on_one_server(measure: Measure) -> Arrangement:
    @contextmanager
    def arrange(start: Start, stage: Stage, size: int) -> Iterator[NextRound]:
        with start(stage) as server:
            asyncio.run(measure(server, size))  # fills its pools and caches, and loads what it imports late
            yield lambda: asyncio.run(measure(server, size))

    return arrange


def on_new_servers(measure: Measure) -> Arrangement:
    """For memory and storage, which a server would reuse from an earlier round."""

    @contextmanager
    def arrange(start: Start, stage: Stage, size: int) -> Iterator[NextRound]:
        def next_round() -> Round:
            with start(stage.apart()) as server:
                return asyncio.run(measure(server, size))

        yield next_round

    return arrange


@contextmanager
def of_starts(start: Start, stage: Stage, _size: int) -> Iterator[NextRound]:
    with start(stage.apart()):
        pass  # compiles its modules, and brings them into the page cache
    yield partial(startup.start_twice, start, stage)


@contextmanager
def on_two_archives(start: Start, stage: Stage, size: int) -> Iterator[NextRound]:
    with start(stage.apart()) as small, start(stage.apart()) as large:
        archives = archive.fill(small, size // 10), archive.fill(large, size)
        asyncio.run(archive.compare(*archives))
        yield lambda: asyncio.run(archive.compare(*archives))


def interleave(
    arrange: Arrangement, servers: dict[str, Start], stage: Stage, size: int, rounds: int
) -> dict[str, list[Round]]:
    measured: dict[str, list[Round]] = {name: [] for name in servers}
    with ExitStack() as stack:
        order = [
            (name, stack.enter_context(arrange(start, stage.apart(), size)))
            for name, start in servers.items()
        ]
        for _ in range(rounds):
            for name, next_round in order:
                measured[name].append(next_round())
            order.reverse()  # so that none always follows the same one
    return measured
