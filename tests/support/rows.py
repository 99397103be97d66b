"""A session's log in memory, for tests of the engine: no database, no model and no clock."""

from datetime import UTC, datetime, timedelta

from roost.engine import changes, model_view, replies
from roost.engine.actor import Actor
from roost.engine.fold import fold
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import Text, ToolUse, parts_of
from roost.protocol.forms import Form
from roost.protocol.messages import Timing, TokenUsage

NOW = datetime(2027, 3, 4, 9, 0, tzinfo=UTC)
DEADLINES = replies.Deadlines(
    ack=NOW + timedelta(seconds=10), form=NOW + timedelta(hours=1), approval=NOW + timedelta(days=1)
)
AIKO = Actor("user-1", "Aiko")
FORM = Form.model_validate(
    {"questions": [{"id": "sure", "prompt": "Sure?", "required": True, "widget": {"type": "confirm"}}]}
)


def tool(name, policy="allow", server="mcp:shop"):
    return Tool(server=server, tool=name, model_name=name, description="", parameters={}, policy=policy)


TOOLS = (
    tool("find"),
    tool("refund", "require_approval"),
    tool("erase", "deny"),
    tool("ask", server="builtin:ask_user"),
    tool("zoom", server="client:page"),
)


def use(name, provider_id="", **arguments):
    return ToolUse(provider_id, name, arguments)


def types(rows):
    return [row.type for row in rows]


def text(result):
    return "".join(block.data.text for block in result.content)


class MemoryLog:
    def __init__(self):
        self.rows = []
        self.state = State()

    @classmethod
    def running(cls):
        """The model is about to reply to "Hello", and has `TOOLS`."""
        log = cls()
        log.send("Hello")
        log.apply(changes.claim)
        log.apply(changes.list_tools, TOOLS, ())
        return log

    def append(self, *rows):
        """Numbers the rows and folds them, as the append path does."""
        numbered = [row.model_copy(update={"seq": seq}) for seq, row in enumerate(rows, self.state.seq + 1)]
        self.rows += numbered
        self.state = fold(self.state, numbered)
        return numbered

    def apply(self, change, *arguments, **keywords):
        return self.append(*change(self.state, *arguments, **keywords))

    def send(self, text):
        return self.apply(changes.accept, text, f"run-{self.state.seq}")

    def reply(self, *parts, verdicts=None, seen_seq=None):
        """A part may be a plain string. The model has seen the whole log, unless `seen_seq` says less."""
        output = replies.ModelOutput(
            model="any",
            model_call_id=f"reply{self.state.seq}",
            seen_seq=seen_seq or self.state.seq,
            parts=tuple(Text(part) if isinstance(part, str) else part for part in parts),
            verdicts=verdicts or {},
            stop_reason="tool_use" if any(isinstance(part, ToolUse) for part in parts) else "end_turn",
            usage=TokenUsage(input_tokens=100, output_tokens=20),
            timing=Timing(first_token_ms=1, total_ms=2),
        )
        return self.apply(replies.reply, output, DEADLINES)

    def call(self, *uses, verdicts=None):
        """The model replies with these calls. Returns their ids."""
        return [row.call_id for row in self.reply(*uses, verdicts=verdicts) if row.type == "tool_call"]

    def start(self, *uses):
        """The model makes these calls, and those that are ready start."""
        ids = self.call(*uses)
        self.apply(changes.start_calls)
        return ids

    def answer(self, call_id, text):
        return self.apply(changes.answer, call_id, [Text(text)], False)

    def texts_for_model(self):
        return [
            part.text
            for turn in model_view.turns(self.state)
            for part in parts_of(turn)
            if type(part) is Text
        ]
