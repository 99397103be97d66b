"""What everyone outside Roost saw. It is written from several threads, and outlives every kill."""

import asyncio
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

ACTIVITIES = ("message", "decision", "reply", "tool")


@dataclass
class Story:
    """Of one session."""

    name: str
    path: str
    acknowledged: list[str] = field(default_factory=list)  # messages, in order
    shown_to_model: list[str] = field(default_factory=list)  # the messages in its latest request
    decisions: dict[str, str] = field(default_factory=dict)  # those acknowledged, by call id
    streamed: list[dict] = field(default_factory=list)  # over all of its reader's connections
    executed: list[str] = field(default_factory=list)  # the key of each call that the MCP server began


class Ledger:
    def __init__(self):
        self.stories = {}
        self.allowed = set()  # keys of calls, from just before their allow is sent
        self.unapproved = []  # keys of gated calls that ran before that
        self.surprises = []  # answers that no client should get
        self.replays = 0
        self.put_off = 0
        self.connections = 0
        self._loop = asyncio.get_running_loop()
        self._under_way = {activity: set() for activity in ACTIVITIES}
        self._began = defaultdict(asyncio.Event)

    def story_of(self, text):
        """Messages and the keys of calls begin with their session's name."""
        return self.stories[text.partition("-")[0]]

    @contextmanager
    def during(self, activity):
        self._under_way[activity].add(token := object())
        for name in (activity, "anything"):
            self._loop.call_soon_threadsafe(self._announce, name)
        try:
            yield
        finally:
            self._under_way[activity].remove(token)

    def under_way(self):
        return [activity for activity in ACTIVITIES if self._under_way[activity]]

    async def next(self, activity="anything"):
        await self._began[activity].wait()

    def _announce(self, name):
        self._began.pop(name, asyncio.Event()).set()
