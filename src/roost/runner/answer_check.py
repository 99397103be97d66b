"""Turns a whole reply that answers nothing into a failed attempt, so that no run completes in silence."""

from roost.engine import reminders
from roost.engine.state import State
from roost.engine.turns import Results, Text, ToolUse, is_blank
from roost.models.call import Answer, ModelError, Remedy
from roost.models.failures import refused

NO_WORDS = "The model wrote no answer after its tool calls, even when it was asked for one."


def check_answer(answer: Answer, state: State, max_tokens: int) -> str | None:
    """Raises `ModelError`, or returns what people must be told of a reply that stands, if anything.

    `state` and `max_tokens` are those that the request was built from.
    """
    if answer.stop_reason == "refusal":
        raise refused(answer.refusal)
    if any(isinstance(part, ToolUse) for part in answer.parts):
        return None
    if answer.stop_reason == "tool_use":
        what = "said that it was calling a tool, but no call arrived. Check that its server supports tools"
    elif any(isinstance(part, Text) and not is_blank(part) for part in answer.parts):
        return None
    elif answer.stop_reason == "max_tokens":
        raise ModelError(
            "output_limit",
            f"The model reached the limit of {max_tokens} output tokens before it began its answer. "
            "Raise the agent's max_tokens, or lower its thinking effort.",
        )
    elif reminders.has(state, reminders.NO_REPLY) and _has_only_good_results(state):
        return NO_WORDS  # the calls were the whole job, and a failed run would invite doing it again
    else:
        what = "sent an empty reply. Try again, or put the message another way"
    # The same request tends to get the same silence, so the model is told first.
    remedy: Remedy = "retry" if reminders.has(state, reminders.NO_REPLY) else "remind"
    raise ModelError("bad_reply", f"The model {what}.", remedy)


def _has_only_good_results(state: State) -> bool:
    """Whether the model has nothing to answer but calls that succeeded."""
    match state.history[-1:]:
        case [Results(results=results)] if all(map(reminders.is_reminder, state.unread)):
            return not any(result.is_error for result in results)
    return False
