"""Where a file may write `enabled` for `{type: enabled}`, or `2` for `{type: pinned, number: 2}`."""

from collections.abc import Iterator
from typing import Any

TAGGED = (
    "attachments",
    "volume.data",
    "model.thinking",
    "fallbacks.*.model.thinking",
    "skills.*.version",
    "functions.*.source.version",
    "functions.*.network",
    "sandboxes.*.network",
    "builtin.ask_user.widgets.*",
)


def find_all(value: Any, path: str) -> Iterator[tuple[Any, list[str | int]]]:
    """Yields, for each value at `path`, the list or dict that holds it and the steps to it."""
    first, _, rest = path.partition(".")
    steps: list[str | int] = []
    if first == "*" and isinstance(value, list):
        steps += range(len(value))
    elif first != "*" and isinstance(value, dict) and first in value:
        steps.append(first)
    for step in steps:
        if rest:
            yield from ((holder, [step, *more]) for holder, more in find_all(value[step], rest))
        else:
            yield value, [step]
