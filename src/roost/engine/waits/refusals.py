"""How a result tells the model that a person refused, and why. A session token is not shown the reason.

Stored results are recognized by these words, so a wording that is replaced must stay in `_PREFIXES`.
"""

DENIED = "A person denied this call. It was not run."
DECLINED = "The person chose not to answer."
DECLINED_MCP = "The person declined the MCP server's form."

_PREFIXES = {
    DENIED: f"{DENIED} Their reason: ",
    DECLINED: f"{DECLINED} Their message: ",
    DECLINED_MCP: f"{DECLINED_MCP} Their message: ",
}
_ENCODED_PREFIXES = tuple(prefix.encode() for prefix in _PREFIXES.values())


def told(refusal: str, reason: str | None) -> str:
    """`refusal` is one of the three sentences above."""
    return _PREFIXES[refusal] + reason if reason and reason.strip() else refusal


def may_be_in(stored: bytes) -> bool:
    return any(prefix in stored for prefix in _ENCODED_PREFIXES)


def removed(text: str) -> str:
    """The text without its reason, which is always the last thing in it."""
    for refusal, prefix in _PREFIXES.items():
        before, found, _ = text.partition(prefix)
        if found:
            text = before + refusal
    return text
