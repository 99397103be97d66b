"""Turns a whole reply that answers nothing into a failed attempt, so that no run completes in silence."""

from roost.engine import reminders
from roost.engine.state import State
from roost.engine.turns import Text, ToolUse, is_blank
from roost.models.call import Answer, ModelError, Remedy
from roost.models.failures import refused


def check_answer(answer: Answer, state: State, max_tokens: int) -> None:
    """`state` and `max_tokens` are those that the request was built from."""
    if answer.stop_reason == "refusal":
        raise refused(answer.refusal)
    if any(isinstance(part, ToolUse) for part in answer.parts):
        return
    if answer.stop_reason == "tool_use":
        what = "said that it was calling a tool, but no call arrived. Check that its server supports tools"
    elif any(isinstance(part, Text) and not is_blank(part) for part in answer.parts):
        return
    elif answer.stop_reason == "max_tokens":
        raise ModelError(
            "output_limit",
            f"The model reached the limit of {max_tokens} output tokens before it began its answer. "
            "Raise the agent's max_tokens, or lower its thinking effort.",
        )
    else:
        what = "sent an empty reply. Try again, or put the message another way"
    # The same request tends to get the same silence, so the model is told first.
    remedy: Remedy = "retry" if reminders.has(state, reminders.NO_REPLY) else "remind"
    raise ModelError("bad_reply", f"The model {what}.", remedy)
