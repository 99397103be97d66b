"""What a session's committed rows say. It shares no code with the engine, so it can disagree."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from support.client import RUN_ENDS

WAITS = ("approval_requested", "input_requested", "client_tool_dispatched", "client_tool_acked")
SETTLED = ("approval_resolved", "input_resolved", "tool_result")


@dataclass(eq=False)
class Story:
    id: object
    rows: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    on_wire: list = field(default_factory=list)  # the seqs that clients are sent
    run_id: str | None = None
    calls: dict = field(default_factory=dict)  # the rows about each call, from its `tool_call` on
    waits: dict = field(default_factory=dict)  # by call, the row that opened its wait
    apps: list = field(default_factory=list)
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
        return row

    def of(self, *types):
        return [row for row in self.rows if row["type"] in types]

    def about(self, call_id, *types):
        return [row for row in self.calls.get(call_id, []) if row["type"] in types]

    @property
    def open_calls(self):
        return [call_id for call_id in self.calls if not self.about(call_id, "tool_result")]

    def __str__(self):
        dull = ("created_at", "run_id", "sent_by", "sent_by_name", "usage", "timing", "tools")
        brief = ({key: value for key, value in row.items() if key not in dull} for row in self.rows)
        return "\n".join(str(row)[:200] for row in brief)


def deadline(wait):
    return datetime.fromisoformat(wait["expires_at"])
