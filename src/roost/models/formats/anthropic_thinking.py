"""The `thinking` of a request to Claude, and what its thinking blocks will then hold."""

import re

from roost.models.call import Request
from roost.models.quirks import THOUGHTLESS_TURN, Refusals
from roost.protocol.base import JsonObject
from roost.protocol.config import AnthropicModel, ThinkingBudget, ThinkingMode

MIN_THINKING_BUDGET = 1024
UPDATES_BETA = "thinking-display-updates-2026-08-18"

# Not anchored, since clouds put a prefix and a revision round the name. A date is no minor version.
_CLAUDE = re.compile(r"claude-([a-z]+)-(\d\d?)(?!\d)(?:[-.](\d\d?)(?!\d))?")
# From the fifth generation on, Claude thinks unasked but shows nothing of it unless told to.
_THINKS_BY_DEFAULT = (5, 0)
# From these versions on, the notes between tool calls come as thinking blocks. Only the display "updates"
# tells them from reasoning.
_WRITES_UPDATES = {"fable": (5, 0), "mythos": (5, 1), "opus": (5, 5), "sonnet": (5, 5)}


def thinking(request: Request, refused: Refusals) -> JsonObject | None:
    model = request.model
    assert isinstance(model, AnthropicModel)
    if THOUGHTLESS_TURN in refused:
        return {"type": "disabled"}
    match model.thinking:
        case ThinkingBudget(budget_tokens=budget):
            budget = min(budget, request.max_tokens - 1)  # `max_tokens` shrinks as the window fills
            if budget >= MIN_THINKING_BUDGET:
                return {"type": "enabled", "budget_tokens": budget, **_display("summarized", refused)}
        case ThinkingMode(type="adaptive", display=chosen):
            return {"type": "adaptive", **_display(chosen or _usual_display(model.model), refused)}
        case ThinkingMode(type=mode):
            return {"type": mode}
        case None if "display" not in refused and _version(model.model)[1] >= _THINKS_BY_DEFAULT:
            return {"type": "adaptive", **_display(_usual_display(model.model), refused)}
    return None


def asks_for_updates(request: Request, refused: Refusals) -> bool:
    return (thinking(request, refused) or {}).get("display") == "updates"


def thinking_is_updates(request: Request, refused: Refusals) -> bool:
    """Whether each thinking block of the reply that has text is a note for people, and no reasoning."""
    asked = thinking(request, refused) or {}
    return asked.get("display") == "updates" or asked.get("type") == "between_tools"


def _display(wanted: str, refused: Refusals) -> JsonObject:
    if "display" in refused:
        return {}
    return {"display": "summarized" if "updates" in refused else wanted}


def _usual_display(name: str) -> str:
    family, version = _version(name)
    return "updates" if family in _WRITES_UPDATES and version >= _WRITES_UPDATES[family] else "summarized"


def _version(name: str) -> tuple[str, tuple[int, int]]:
    found = _CLAUDE.search(name)
    return (found[1], (int(found[2]), int(found[3] or 0))) if found else ("", (0, 0))
