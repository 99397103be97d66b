"""How a result tells the model that a person refused, and why. Session tokens are not shown the why.

Stored results are recognized by these words, so a wording that is replaced must stay in `_LEAD_INS`.
"""

from roost.engine.changes import DENIED

DECLINED = "The person chose not to answer."
DECLINED_MCP = "The person declined the MCP server's form."

_LEAD_INS = {
    DENIED: f"{DENIED} Their reason: ",
    DECLINED: f"{DECLINED} Their message: ",
    DECLINED_MCP: f"{DECLINED_MCP} Their message: ",
}
_ENCODED = tuple(lead_in.encode() for lead_in in _LEAD_INS.values())


def told(refusal: str, reason: str | None) -> str:
    """`refusal` is one of the three sentences above."""
    return _LEAD_INS[refusal] + reason if reason and reason.strip() else refusal


def may_be_in(stored: bytes) -> bool:
    return any(lead_in in stored for lead_in in _ENCODED)


def removed(text: str) -> str:
    """A reason is the last thing in its text."""
    for refusal, lead_in in _LEAD_INS.items():
        before, found, _ = text.partition(lead_in)
        if found:
            text = before + refusal
    return text
