"""Everything around the servers. Nothing happens but by a method here, and each ends by checking."""

import logging
import math
import random
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace
from unittest import mock

from roost.protocol import base
from roost.protocol.sessions import Input, NewSession
from roost.runtime.live import Admission
from roost.runtime.reader import Extras
from roost.sessions.access import Access
from roost.store import log
from simulation import invariants
from simulation.loop import Clock
from simulation.node import Node
from simulation.story import Story

DAY = 24 * 3600


@dataclass(eq=False)
class Ask:
    """A request from a person or an app."""

    story: Story
    task: object
    leaves: dict  # part of the row that it must have left, if it is acknowledged


class FuseBurnt(Exception):
    """Breaks off a move, once `World.fuse` commits have been made and acted on."""


class _Output(logging.Handler):
    def __init__(self):
        super().__init__()
        self.records = []

    def emit(self, record):
        self.records.append((record, self.format(record)))


class World:
    def __init__(self, site, reached):
        site.reset()
        self.site = site
        self.reached = reached  # counts what has happened, across histories
        self.clock = Clock()
        self.stories = []
        self.asks = []  # those not yet answered
        self.exchanges = {}  # by name
        self.executions = []
        self.billable = set()  # replies that arrived whole at a server which then wrote all it had to
        self.output = _Output()
        self.old = None  # a server that was taken for dead
        self.crashes = 0
        self.together = 1  # how many waiting writes share a commit
        self.fuse = math.inf
        self.set_aside = set()  # sessions that were taken for the cause of the crashes
        self._unbilled = {}
        self._counts = Counter()
        self._stack = ExitStack()
        self._take_over_the_process()
        self.node = self._running = Node(site, self.clock, self.name)

    def name(self, kind):
        self._counts[kind] += 1
        return f"<{kind} {self._counts[kind]}>"

    @property
    def nodes(self):
        return [self.node, self.old] if self.old else [self.node]

    @property
    def living(self):
        return [story for story in self.stories if not story.deleted]

    @property
    def is_quiet(self):
        return not self.node.database.waiting

    @property
    def logs(self):
        return "\n".join(f"\nThe log of session {story.id}:\n{story}" for story in self.stories)

    def asking(self, story):
        return [exchange for exchange in self.node.provider.waiting if exchange.story is story]

    # People and apps

    def open_session(self, agent):
        new = NewSession(agent_id=self.site.agents[agent], vault_ids=[self.site.vault_id])
        create, caller = self.node.services.sessions.create, self.caller
        task = self._write(lambda tx: create(tx, caller, caller.workspace_id, new))
        self.commit()
        self.stories.append(story := Story(task.result().id))
        self._read_commit(self.node)
        self._follow(story)
        return story

    @property
    def caller(self):
        return self.site.caller

    def ask(self, story, action, *arguments, **leaves):
        """`action` is a method of the services, such as "sessions.cancel"."""
        service, method = action.split(".")
        act = getattr(getattr(self.node.services, service), method)
        access = Access(self.caller, self.caller.workspace_id, story.id, len(story.rows))
        self.asks.append(Ask(story, self._write(lambda tx: act(tx, access, *arguments), story), leaves))
        self.run()

    def send(self, story, padding=""):
        text = self.name("message") + padding
        said = {"role": "user", "content": [{"type": "text", "data": {"text": text}}]}
        self.ask(
            story, "sessions.send", Input(type="input", text=text), {}, type="message_user", message=said
        )

    # Servers, the disk and time

    def run(self, node=None):
        """Lets a server go on until it waits for a commit, the model, a tool or the clock."""
        node = self._running = node or self.node
        node.run()
        for exchange in node.provider.exchanges:
            if exchange.name not in self.exchanges:
                self._arrived(node, exchange)
            if exchange.whole and exchange.closed:
                self._unbilled.setdefault(exchange, node)
        for execution in node.tools.executions:
            if execution not in self.executions:
                invariants.check_execution(self, execution)
                self.executions.append(execution)
        if not node.database.waiting:
            self.billable |= {exchange for exchange, at in self._unbilled.items() if at is node}
        for ask in [ask for ask in self.asks if ask.task.done()]:
            self.asks.remove(ask)
            self.reached["refusal" if ask.task.exception() else "acknowledgement"] += 1
            invariants.check_answer(self, ask)
        invariants.check_moment(self)

    def commit(self, times=None, *, together=None, node=None):
        """With no `times`, until nothing more is waiting."""
        node = node or self.node
        self.run(node)
        for done in count():
            if done == times or not node.database.waiting:
                return
            invariants.require(done < 200, 7, "the server writes without end")
            node.hear(self._commit(node, together or self.together))
            self.run(node)
            self.fuse -= 1
            if not self.fuse:
                raise FuseBurnt

    def fail_commit(self, together, code):
        self.reached["failed commit"] += 1
        self._forgive_usage(self.node)
        self.node.hear(self.node.database.fail(together, code))
        self._read_commit(self.node)
        self.run()

    def crash(self, *, unheard, comes_back):
        """With `unheard`, one more commit lands, of which the server has yet to learn."""
        self.reached["crash with a write waiting" if not self.is_quiet else "crash"] += 1
        if unheard and not self.is_quiet:
            self.node.hear(self._commit(self.node, 1))
        self.bury_old()
        self.old = self.node
        for story in self.living:
            story.stream.cancel()
        if not comes_back:
            self.bury_old()
        self.node = Node(self.site, self.clock, self.name)
        self.set_aside.clear()
        self.crashes += 1
        for story in self.stories:
            story.contested, story.stream = False, None
        self.pass_time(0)
        for story in self.living:
            self._follow(story)

    def bury_old(self):
        if self.old:
            self.asks = [ask for ask in self.asks if ask.task.get_loop() is not self.old.loop]
            self._forgive_usage(self.old)
            self._close(self.old)
            self.old = None

    def pass_time(self, seconds):
        self.clock.elapsed += seconds
        self.node.sweep()
        self.run()

    def recover(self):
        """The faults end, and nobody answers any wait. Every session must come to rest, and then reply."""
        self.bury_old()
        self._come_to_rest()
        for story in self.living:
            self.send(story)
        self._come_to_rest()
        invariants.check_end(self)

    def close(self):
        for node in self.nodes:
            self._close(node)
        self._stack.close()

    def _come_to_rest(self):
        for _ in range(60):
            self.commit()
            if not any(story.run_id for story in self.living):
                return
            if parked := [story for story in self.living if story.id in self.set_aside]:
                self.set_aside.remove(parked[0].id)
                self.ask(parked[0], "sessions.cancel", type="run_cancelled")
            elif self.node.provider.waiting:
                exchange = self.node.provider.waiting[0]
                exchange.reply(exchange.name)
            elif self.node.tools.waiting:
                self.node.tools.waiting[0].ending.set_result("result")
            else:
                self.pass_time(DAY)
        invariants.require(False, 7, "a run is stuck")

    def _commit(self, node, together):
        self._running = node
        batch = node.database.commit(together)
        self.reached["shared commit"] += len(batch) > 1
        self._read_commit(node)
        return batch

    def _read_commit(self, node):
        query = "SELECT body, on_wire FROM events WHERE session_id = ? ORDER BY seq"
        for story in self.stories:
            stored = self.site.witness.execute(query, [story.id.hex]).fetchall()
            before = len(story.rows)
            if not stored and not story.deleted:
                invariants.check_deletion(self, story)
                story.deleted = True
                self.reached["deletion"] += 1
            elif not story.deleted:
                invariants.check_growth(story, [body for body, _ in stored])
            for body, on_wire in stored[before:]:
                run_id = story.run_id
                row = story.add(body, on_wire)
                self.reached[row["type"]] += 1
                invariants.check_row(self, story, row, run_id)
            if node is not self.node:
                story.contested = True
            invariants.check_commit(self, story)

    def _arrived(self, node, exchange):
        self.exchanges[exchange.name] = exchange
        self.reached[exchange.request.format] += 1
        exchange.story = next(story for story in self.stories if story.id == exchange.session_id)
        exchange.run_id, exchange.rows_before = exchange.story.run_id, len(exchange.story.rows)
        exchange.is_stale = node is not self.node or exchange.story.contested
        invariants.check_request(self, node, exchange)

    def _write(self, work, story=None):
        """As a route does it."""
        node = self.node

        async def request():
            if story:
                await node.services.sessions.log.warm(story.id)
            return await node.database.write(work)

        return node.loop.create_task(request())

    def _follow(self, story):
        live, caller = self.node.services.live, self.caller
        admission = Admission("key", caller.id, None, caller.workspace_id)
        after = story.streamed[-1][0] if story.streamed else 0

        async def read():
            # The first reader never reads.
            with (
                live.reader(story.id, admission, 0, Extras(True, True)),
                live.reader(story.id, admission, after, Extras(True, False)) as reader,
            ):
                async for chunk in reader.chunks(DAY):
                    for frame in chunk.split(b"\n\n"):
                        if frame.startswith(b"id: ") and b"\ndata: " in frame:
                            story.streamed.append((int(frame.split()[1]), frame.partition(b"\ndata: ")[2]))

        story.stream = self.node.loop.create_task(read())
        self.run()

    def _forgive_usage(self, node):
        """What a server had yet to write when it died, or when its disk filled, is lost."""
        self._unbilled = {exchange: None if at is node else at for exchange, at in self._unbilled.items()}

    def _close(self, node):
        logged = len(self.output.records)
        node.close()
        del self.output.records[logged:]

    def _take_over_the_process(self):
        fold, ids = log.fold, random.Random(0)

        def counted(state, rows):
            rows = list(rows)
            self._running.folded += len(rows)
            return fold(state, rows)

        time, os = self.clock, SimpleNamespace(urandom=ids.randbytes)
        self._stack.enter_context(mock.patch.multiple(base, time=time, os=os, _last_tick=0))
        self._stack.enter_context(mock.patch.object(log, "fold", counted))
        for name in ("roost", "asyncio"):
            logger = logging.getLogger(name)
            self._stack.enter_context(mock.patch.multiple(logger, handlers=[self.output], propagate=False))
