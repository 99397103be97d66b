"""The turns and tools that are sent to the model, in a form that every provider accepts."""

from roost.engine import instructions
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import Reply, Result, Results, Text, Thinking, Turn, is_blank
from roost.protocol.config import Config

NO_OUTPUT = Text("(no output)")


def system_prompt(state: State, config: Config) -> str | None:
    """What differs between an agent's sessions comes last, so that they share a cached prefix."""
    shared = instructions.system_prompt(config.system_prompt, state.tools)
    return "\n\n".join(filter(None, (shared, state.dates.for_system_prompt()))) or None


def turns(state: State) -> list[Turn]:
    """Unread messages come last, so that none ever stands between a call and its result."""
    history = [turn if turn.is_plain else _acceptable(turn) for turn in state.history]
    return state.dates.with_notes([*state.summary, *filter(None, history), *state.unread])


def tools(state: State) -> list[Tool]:
    return [tool for tool in state.tools if tool.policy != "deny"]


def _acceptable(turn: Turn) -> Turn | None:
    """The turn without the parts that providers refuse, or None if nothing is left."""
    match turn:
        case Reply():
            parts = [part for part in turn.parts if not is_blank(part)]
            # Thinking that led to nothing was cut short, and is refused as the end of a reply.
            while parts and isinstance(parts[-1], Thinking):
                parts.pop()
            if not parts:
                return None
            return turn if len(parts) == len(turn.parts) else Reply(turn.seq, tuple(parts))
        case Results():
            return Results(turn.seq, tuple(_acceptable_result(result) for result in turn.results))
        case _:
            return turn


def _acceptable_result(result: Result) -> Result:
    parts = tuple(part for part in result.parts if not is_blank(part))
    return Result(result.provider_id, parts or (NO_OUTPUT,), result.is_error)
