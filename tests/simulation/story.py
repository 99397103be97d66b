"""What a session's committed rows say. It shares no code with the engine, so it can disagree."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from simulation.site import FIRST
from support.client import RUN_ENDS

WAITS = ("approval_requested", "input_requested", "client_tool_dispatched", "client_tool_acked")
MESSAGES = ("message_user", "message_assistant")
# After these rows, the model may be sent less than it was.
SHORTENING = ("context_compacted", "context_trimmed", "input_withheld")
SETTLED = ("approval_resolved", "input_resolved", "tool_result")


@dataclass(eq=False)
class Story:
    id: object
    origin: object = None  # of a fork or a replay
    inherited: int = 0  # how many rows a fork was made with, up to its `session_forked`
    is_replay: bool = False
    rows: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    on_wire: list = field(default_factory=list)  # the seqs that clients are sent
    run_id: str | None = None
    calls: dict = field(default_factory=dict)  # the rows about each call, from its `tool_call` on
    waits: dict = field(default_factory=dict)  # by call, the row that opened its wait
    apps: list = field(default_factory=list)
    allowances: dict = field(default_factory=dict)  # the tool of each that holds
    has_run_out: bool = False  # of a budget, at some time in this run
    has_had_room: bool = False  # in its budgets, at some time since the run began or the model replied
    deleted: bool = False
    # An old server has written since the current one started, which is told of no other's appends.
    contested: bool = False
    streamed: list = field(default_factory=list)  # what a reader has been sent, across reconnections
    stream: object = None

    def add(self, body, on_wire):
        row = json.loads(body)
        self.rows.append(row)
        self.bodies.append(body)
        if on_wire:
            self.on_wire.append(row["seq"])
        if call_id := row.get("call_id"):
            self.calls.setdefault(call_id, []).append(row)
        match row["type"]:
            case "run_queued":
                self.run_id = row["run_id"]
                self.has_run_out = self.has_had_room = False
            case "message_assistant":
                self.has_had_room = False
            case kind if kind in RUN_ENDS:
                self.run_id = None
            case kind if kind in WAITS:
                self.waits[call_id] = row
            case kind if kind in SETTLED:
                self.waits.pop(call_id, None)
            case "client_registered":
                self.apps.append(row["client_id"])
            case "client_left":
                self.apps.remove(row["client_id"])
            case "allowance_granted":
                self.allowances[row["allowance_id"]] = row["tool"]
            case "allowance_revoked":
                del self.allowances[row["allowance_id"]]
        return row

    def as_it_is(self):
        """A copy, which later rows leave alone."""
        calls = {call_id: list(rows) for call_id, rows in self.calls.items()}
        return Story(self.id, rows=list(self.rows), bodies=list(self.bodies), calls=calls)

    def of(self, *types):
        return [row for row in self.rows if row["type"] in types]

    def own(self, *types):
        return [row for row in self.rows[self.inherited :] if row["type"] in types]

    def about(self, call_id, *types):
        return [row for row in self.calls.get(call_id, []) if row["type"] in types]

    @property
    def version(self):
        return self.origin.version if self.origin else FIRST

    @property
    def failure(self):
        """Of its latest run."""
        last = self.of("run_queued", *RUN_ENDS)[-1:]
        return next((row for row in last if row["type"] == "run_failed"), None)

    @property
    def open_calls(self):
        return [call_id for call_id in self.calls if not self.about(call_id, "tool_result")]

    def __str__(self):
        dull = ("created_at", "run_id", "sent_by", "sent_by_name", "usage", "timing", "tools")
        brief = ({key: value for key, value in row.items() if key not in dull} for row in self.rows)
        return "\n".join(str(row)[:200] for row in brief)


def deadline(wait):
    return datetime.fromisoformat(wait["expires_at"])
