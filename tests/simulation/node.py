"""One server. It crashes by never being run again, and comes back by being run after all."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, nullcontext
from unittest import mock

import pytest
import sqlalchemy as sa

from roost import app
from roost.runtime.dispatch import Dispatch
from roost.sessions.search.indexing import index_queued
from roost.sessions.sweep import Sweep
from roost.store.database import Database, Tx, Write, settle
from roost.store.faults import StorageFault
from simulation.loop import Loop
from simulation.provider import SESSION, Provider
from simulation.tools import Tools


class SteppedDatabase(Database):
    """The real transactions, without the writer's thread: writes wait until `commit`."""

    def __init__(self, engine):
        self.engine = engine
        self.waiting = []
        self.has_failed = False

    async def read(self, work):
        def run():
            with self.engine.connect() as connection:
                return work(Tx(connection))

        return await asyncio.get_running_loop().run_in_executor(None, run)

    async def write(self, work, concurrent=False):
        self.waiting.append(Write(work, future := asyncio.get_running_loop().create_future()))
        return await future

    def commit(self, count):
        """The server hears nothing of it until it is given the batch."""
        batch, self.waiting = self.waiting[:count], self.waiting[count:]
        self._commit(batch)
        return batch

    def fail(self, count, code):
        """The work is done, and then the commit fails with this code of SQLite's."""
        batch, self.waiting = self.waiting[:count], self.waiting[count:]
        self.has_failed = True
        cause = sqlite3.OperationalError(code)
        cause.sqlite_errorname = code
        error = sa.exc.OperationalError("COMMIT", None, cause)
        with (
            mock.patch.object(sa.Connection, "commit", side_effect=error),
            pytest.raises(StorageFault) as got,
        ):
            self._commit(batch)
        for write in batch:
            write.error = got.value
        return batch

    async def close(self):
        """The engine is shared, for its compiled statements."""


def _dispatch(work, *more, **named):
    def labelled(session_id, *rest):
        SESSION.set(session_id)
        return work(session_id, *rest)

    return Dispatch(labelled, *more, **named)


class Node:
    def __init__(self, site, clock, names):
        self.loop = Loop(clock)
        self.database = SteppedDatabase(site.engine)
        self.provider = Provider(site, names)
        self.tools = Tools(names)
        self.folded = 0  # how many rows it has folded
        self._chores = []
        self._stack = AsyncExitStack()
        parts = {
            "only_server": lambda _: nullcontext(),
            "open_database": lambda _: self.database,
            "unlock": lambda *_: site.key,
            "Mcp": lambda *_: self.tools,
            "Dispatch": _dispatch,
            "Erasing": lambda _: mock.AsyncMock(),
            "every": self._keep_chore,
            "create_api": lambda _: None,
        }
        with mock.patch.multiple(app, **parts):
            opened = self._finish(self._stack.enter_async_context(app.open_roost(site.settings, port=1)))
        opened.models._opened = self.provider
        self.services = opened.services

    def run(self):
        self.loop.run_forever()

    def hear(self, batch):
        self.loop.call_soon(settle, batch)

    def sweep(self):
        """Starts the indexer and each chore of `Sweep`, unless it is still at work, as its timer would."""
        self._chores = [
            (work, self.loop.create_task(work()) if task is None or task.done() else task)
            for work, task in self._chores
        ]
        for _, task in self._chores:
            task.add_done_callback(self._report)

    def close(self):
        """Nothing more is written."""
        self.loop.set_exception_handler(lambda *_: None)
        self.loop.create_task(self._stack.aclose())
        self.run()
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.run()
        self.loop.close()

    def _keep_chore(self, _seconds, work):
        if isinstance(getattr(work, "__self__", None), Sweep) or getattr(work, "func", None) is index_queued:
            self._chores.append((work, None))
        return nullcontext()

    @staticmethod
    def _report(task):
        if not task.cancelled() and not isinstance(task.exception(), StorageFault):
            task.result()

    def _finish(self, coroutine):
        task = self.loop.create_task(coroutine)
        self.run()
        while self.database.waiting:
            self.hear(self.database.commit(1))
            self.run()
        return task.result()
