"""One implementation, called in two ways.

Every method is written once, as a coroutine. `Async` hands that to the caller. `Sync` runs it on a loop
in a background thread, and blocks. Classes are generic in their mode, so type checkers know which it is.
"""

import asyncio
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, cast, overload

from typing_extensions import TypeVar

T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)
P = ParamSpec("P")

CLEAN_UP_SECS = 2

_caller: ContextVar[SimpleQueue[Callable[[], None] | None]] = ContextVar("roost.client.caller")


class Async:
    def run(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return work

    async def call_back(self, callback: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        return await resolved(callback(*arguments))


class Sync:
    def run(self, work: Coroutine[Any, Any, T]) -> T:
        loop, thread = _background(os.getpid())
        if threading.current_thread() is thread:
            work.close()
            raise RuntimeError("Roost cannot block in an async tool or callback. Use AsyncRoost there.")
        callbacks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        ended = threading.Event()

        async def perform() -> T:
            _caller.set(callbacks)
            try:
                return await work
            finally:
                ended.set()

        outcome = asyncio.run_coroutine_threadsafe(perform(), loop)
        outcome.add_done_callback(lambda _: callbacks.put(None))
        try:
            while callback := callbacks.get():
                callback()
        except BaseException:  # Ctrl-C, or whatever a callback raised
            outcome.cancel()
            ended.wait(CLEAN_UP_SECS)
            raise
        return outcome.result()

    async def call_back(self, callback: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        """On the thread that is blocked in `run`, which has the terminal and the thread-local state."""
        answer: Future[T | Awaitable[T]] = Future()

        def call() -> None:
            if answer.set_running_or_notify_cancel():
                answer.set_result(callback(*arguments))

        _caller.get().put(call)
        return await resolved(await asyncio.wrap_future(answer))


M = TypeVar("M", bound=Sync | Async, default=Sync, covariant=True)


async def resolved(value: T | Awaitable[T]) -> T:
    return cast(T, await value if inspect.isawaitable(value) else value)


_loops: dict[int, tuple[asyncio.AbstractEventLoop, threading.Thread]] = {}


def _background(pid: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """One for each process, since a fork inherits no thread. A lock could be inherited while held."""
    if pid not in _loops:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, name="roost.client", daemon=True)
        if _loops.setdefault(pid, (loop, thread))[1] is thread:
            thread.start()
        else:
            loop.close()
    return _loops[pid]


class Modal(Generic[M]):
    def __init__(self, mode: M) -> None:
        self._mode = mode

    def _blocking(self, instead: str) -> Sync:
        if not isinstance(self._mode, Sync):
            raise TypeError(f"With AsyncRoost, write `{instead}`.")
        return self._mode

    def _awaiting(self, instead: str) -> None:
        if not isinstance(self._mode, Async):
            raise TypeError(f"With Roost, write `{instead}`, or else use AsyncRoost.")


class Scoped(Modal[M]):
    """For `with` or `async with`, whichever suits the mode."""

    async def _enter(self) -> None:
        pass

    async def _exit(self, failed: bool) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._blocking("async with").run(self._enter())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._blocking("async with").run(self._exit(error is not None))

    async def __aenter__(self) -> Self:
        self._awaiting("with")
        await self._enter()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._exit(error is not None)


class Operation(Protocol[P, R_co]):
    @overload
    def __get__(self, instance: Modal[Sync], owner: Any, /) -> Callable[P, R_co]: ...
    @overload
    def __get__(self, instance: Modal[Async], owner: Any, /) -> Callable[P, Coroutine[Any, Any, R_co]]: ...


def operation(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Operation[P, T]:
    """Makes a coroutine method block, or be awaited, as the mode of its object says."""

    @functools.wraps(method)
    def call(self: Modal[Sync | Async], /, *args: P.args, **kwargs: P.kwargs) -> object:
        return self._mode.run(method(self, *args, **kwargs))

    return cast(Operation[P, T], call)
