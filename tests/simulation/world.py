"""Everything around the servers. Nothing happens but by a method here, and each ends by checking."""

import json
import logging
import math
import random
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace
from unittest import mock
from uuid import UUID

from roost.agents import agents
from roost.db import pacing
from roost.features.app_tools.commands import Apps
from roost.features.forks.forks import Forks
from roost.features.replays.replays import Replays
from roost.log import append as log
from roost.log import states
from roost.protocol import base
from roost.protocol.budgets import Limits
from roost.protocol.rewind import NewFork, NewReplay
from roost.protocol.sessions import Input, NewSession
from roost.runtime.live import Admission
from roost.runtime.reader import Extras
from roost.sessions.access import Access
from roost.sessions.commands import Sessions
from roost.sessions.deletion.deleting import Deleting
from roost.usage import budgets
from simulation import invariants, rewind, search
from simulation.broken import require
from simulation.budgets import limits, note
from simulation.loop import Clock
from simulation.node import Node
from simulation.site import FIRST, LATEST
from simulation.story import Story

DAY = 24 * 3600


@dataclass(eq=False)
class Ask:
    """A request from a person or an app."""

    story: Story
    action: str
    arguments: tuple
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
        self.inbox = []  # what waited when it was last read
        self.indexed = []  # the messages in the index when it was last searched
        self._origins = {}  # of forks and replays, by id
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
        sessions, caller = self.node.services[Sessions], self.caller
        version = self.site.read(agents.numbered_version, new.agent_id, FIRST)  # so that there are newer ones
        task = self._write(
            lambda tx: sessions.open(tx, caller, caller.workspace_id, base.new_id(), new, version)
        )
        self.commit()
        return next(story for story in self.stories if story.id == task.result().id)

    @property
    def caller(self):
        return self.site.caller

    def ask(self, story, action, *arguments, **leaves):
        """`action` is a command, such as "sessions.cancel". Those of apps are functions of a transaction."""
        service, method = action.split(".")
        part = {"sessions": Sessions, "deleting": Deleting, "apps": Apps}[service]
        act, access = getattr(self.node.services[part], method), self._access(story)
        if part is Apps:
            task = self._write(lambda tx: act(tx, access, *arguments), story)
        else:
            task = self.node.loop.create_task(act(access, *arguments))
        self._await(story, action, task, arguments, leaves)

    def send(self, story, padding=""):
        text = self.name("message") + padding
        said = {"role": "user", "content": [{"type": "text", "data": {"text": text}}]}
        self.ask(story, "sessions.send", Input(type="input", text=text), type="message_user", message=said)

    def retry(self, story, failed):
        run_id = failed["run_id"]
        self.ask(story, "sessions.retry", UUID(run_id), type="run_queued", retry_of=run_id)

    def fork(self, story, message, *, edit=False, version=None, vault=False):
        text = self.name("message") if edit and message["type"] == "message_user" else None
        least = LATEST if story.is_replay else story.version
        version = version and max(version, least)
        vault_ids = [self.site.vault_id] if vault else []
        new = NewFork(seq=message["seq"], text=text, agent_version=version, vault_ids=vault_ids)
        services, access = self.node.services, self._access(story)

        async def request(noting):
            async with services[Forks].prepared(access, new) as create:
                return await services.database.write(noting(create))

        self._branch(story, "fork", request, rewind.Origin(story.as_it_is(), new, version or least))

    def replay(self, story, version=None):
        services, access, new = self.node.services, self._access(story), NewReplay(agent_version=version)

        async def request(noting):
            async with services[Replays].prepared(access, new) as start:
                return await services.database.write(noting(start))

        self._branch(story, "replay", request, rewind.Origin(story.as_it_is(), new, version or LATEST))

    def set_budget(self, story, **most):
        """With no `story`, the workspace's."""
        log, workspace_id = self.node.services.log, self.caller.workspace_id

        def set_limits(tx):
            if not story:
                return budgets.set_for_workspace(tx, workspace_id, Limits(**most), None)
            log.locked_state(tx, story.id)
            return budgets.set_for_session(tx, story.id, Limits(**most))

        self._await(story or Story(None), "budget", self._write(set_limits, story))

    def lift_budgets(self):
        self.commit()
        for story in (None, *self.living):
            if limits(self, story):
                self.set_budget(story)
        self.commit()

    def look(self, reading):
        """The result of a coroutine that only reads."""
        task = self.node.loop.create_task(reading)
        self._run_uncounted()
        return task.result()

    # Servers, the disk and time

    def run(self, node=None):
        """Lets a server go on until it waits for a commit, the model, a tool or the clock."""
        node = self._running = node or self.node
        for story in self.living:
            story.stream = story.stream or self._follow(story)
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
            require(done < 200, 7, "the server writes without end")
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
            if story.stream:
                story.stream.cancel()
        if not comes_back:
            self.bury_old()
        self.node = Node(self.site, self.clock, self.name)
        self.set_aside.clear()
        self.crashes += 1
        for story in self.stories:
            story.contested, story.stream = False, None
        self.pass_time(0)

    def bury_old(self):
        if self.old:
            self.asks = [ask for ask in self.asks if ask.task.get_loop() is not self.old.loop]
            self._forgive_usage(self.old)
            self._close(self.old)
            self.old = None

    def pass_time(self, seconds):
        self.clock.elapsed += seconds
        for story in self.living:
            note(self, story)  # a month may have ended
        self.node.sweep()
        self.run()

    def recover(self):
        """The faults end, and nobody answers any wait. Every session must come to rest, and then reply."""
        self.bury_old()
        self.lift_budgets()
        self._come_to_rest()
        for story in self.living:
            if not story.is_replay:
                self.send(story)
            elif story.failure:
                self.retry(story, story.failure)
        self._come_to_rest()
        self.pass_time(0)
        self.commit()
        invariants.check_end(self)

    def forget(self, story):
        """A deleted session, which would be checked again after every commit."""
        assert story.deleted
        self.stories.remove(story)
        self.node.folded -= len(story.rows)

    def close(self):
        for node in self.nodes:
            self._close(node)
        self._stack.close()

    def _come_to_rest(self):
        for _ in range(60 + sum(len(s.origin.story.rows) for s in self.living if s.is_replay)):
            self.commit()
            to_purge = self.site.witness.execute("SELECT 1 FROM deletions").fetchall()
            if not to_purge and not any(story.run_id for story in self.living):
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
        require(False, 7, "a run is stuck")

    def _commit(self, node, together):
        self._running = node
        batch = node.database.commit(together)
        self.reached["shared commit"] += len(batch) > 1
        self._read_commit(node, is_shared=len(batch) > 1)
        return batch

    def _read_commit(self, node, is_shared=False):
        query = "SELECT body, on_wire FROM events JOIN sessions ON id = session_id WHERE id = ? ORDER BY seq"
        born = self._new_stories()
        self.stories += born
        for story in self.stories:
            stored = self.site.witness.execute(query, [story.id.hex]).fetchall()
            before = len(story.rows)
            if story in born:
                forks = (row for body, _ in stored if (row := json.loads(body))["type"] == "session_forked")
                story.inherited = max((row["seq"] for row in forks), default=0)
            elif born and not is_shared and not story.deleted:
                invariants.check_untouched(story, [body for body, _ in stored])
            if not stored and not story.deleted:
                invariants.check_deletion(self, story)
                story.deleted = True
                self.reached["deletion"] += 1
            elif not story.deleted:
                invariants.check_growth(story, [body for body, _ in stored])
            for body, on_wire in stored[before:]:
                run_id = story.run_id
                row = story.add(body, on_wire)
                self.reached[row["type"] if row["seq"] >= story.inherited else f"forked {row['type']}"] += 1
                invariants.check_row(self, story, row, run_id)
            if node is not self.node:
                story.contested = True
            if story in born and story.origin:
                rewind.check_birth(self, story)
            invariants.check_commit(self, story)
        search.check_index(self)

    def _new_stories(self):
        known = {story.id.hex for story in self.stories}
        found = self.site.witness.execute("SELECT id, replay_of IS NOT NULL FROM sessions ORDER BY id")
        return [
            Story(UUID(id), self._origins.get(id), is_replay=bool(is_replay))
            for id, is_replay in found
            if id not in known
        ]

    def _access(self, story):
        return Access(self.caller, self.caller.workspace_id, story.id, len(story.rows))

    def _await(self, story, action, task, arguments=(), leaves=None):
        self.asks.append(Ask(story, action, arguments, task, leaves or {}))
        self.run()

    def _branch(self, story, action, request, origin):
        def noting(create):
            def noted(tx):
                session = create(tx)
                self._origins[session.id.hex] = origin
                return session

            return noted

        task = self.node.loop.create_task(request(noting))
        self._run_uncounted()
        self._await(story, action, task)

    def _run_uncounted(self):
        """For what folds a log from its start, which no turn may."""
        self._running, folded = self.node, self.node.folded
        self.node.run()
        self.node.folded = folded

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
                return await node.services.log.write(story.id, work)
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

        return self.node.loop.create_task(read())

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
        for module in (log, states):
            self._stack.enter_context(mock.patch.object(module, "fold", counted))
        # A rest after slow work would make a history depend on the machine's speed.
        self._stack.enter_context(mock.patch.object(pacing, "BRIEF_SECS", math.inf))
        for name in ("roost", "asyncio"):
            logger = logging.getLogger(name)
            self._stack.enter_context(mock.patch.multiple(logger, handlers=[self.output], propagate=False))
