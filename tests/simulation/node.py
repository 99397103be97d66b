"""One server. It crashes by never being run again, and comes back by being run after all."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, ExitStack, nullcontext
from unittest import mock

import pytest
import sqlalchemy as sa

from roost import app
from roost.db.database import Database, Tx, Write, settle
from roost.db.faults import StorageFault
from roost.feature import Feature
from roost.features.mcp.feature import MCP
from roost.models.provider_calls import Providers
from roost.runner.runner import Runner
from simulation.loop import Loop
from simulation.provider import SESSION, Provider
from simulation.tools import Tools

SWEPT = {"_resume_runs", "expire_waits", "remove_lapsed", "purge_rows", "purge_files", "index_queued"}


class SteppedDatabase(Database):
    """The real transactions, without the writer's thread: writes wait until `commit`."""

    def __init__(self, engine):
        self.engine = engine
        self.waiting = []
        self.has_failed = False

    async def read(self, work, brief=False):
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


class _Labelling(Runner):
    def work(self, session_id, *rest):
        SESSION.set(session_id)
        return super().work(session_id, *rest)


class Node:
    def __init__(self, site, clock, names):
        self.loop = Loop(clock)
        self.database = SteppedDatabase(site.engine)
        self.provider = Provider(site, names)
        self.folded = 0  # how many rows it has folded
        self._chores = []
        self._stack = AsyncExitStack()
        self.tools = Tools(names)
        tools = Feature(source=lambda _: self.tools)
        replaced = {
            "app.only_server": lambda _: nullcontext(),
            "app.open_database": lambda _: self.database,
            "app.unlock": lambda *_: site.key,
            "app.Runner": _Labelling,
            "app.Cleanup.finish": mock.AsyncMock(),
            "app.create_api": lambda *_: None,
            "app.FEATURES": [tools if each is MCP else each for each in app.FEATURES],
            "topology.every": self._keep_chore,
        }
        with ExitStack() as patches:
            for name, part in replaced.items():
                patches.enter_context(mock.patch(f"roost.{name}", part))
            opened = self._finish(self._stack.enter_async_context(app.open_roost(site.settings, port=1)))
        opened.services[Providers].models._connections = self.provider
        self.services = opened.services

    def run(self):
        self.loop.run_forever()

    def hear(self, batch):
        self.loop.call_soon(settle, batch)

    def sweep(self):
        """Starts each job in `SWEPT`, unless it is still at work, as its timer would."""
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
        if getattr(work, "func", work).__name__ in SWEPT:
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
