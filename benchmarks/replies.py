"""Markdown of the kind that an agent writes."""

from itertools import count


def _table(number: int, rows: int) -> str:
    lines = (
        f"| `svc-{number}-{row}` | **{(number * 37 + row * 11) % 900} ms** | 東京 "
        f"| Slow on [checkout](https://example.com/{row}) |"
        for row in range(rows)
    )
    return "\n".join(["| Service | p95 | Region | Note |", "|---|--:|---|---|", *lines])


def _code(number: int, functions: int) -> str:
    bodies = (
        f"def retry_{number}_{index}(order: Order, tries: int = {index + 2}) -> bool:\n"
        "    # The gateway drops idle connections.\n"
        "    for attempt in range(tries):\n"
        '        if charge(order, key=f"{order.id}-{attempt}").ok:\n'
        "            return True\n"
        "    return False\n"
        for index in range(functions)
    )
    return "```python\n" + "\n".join(bodies) + "```"


def section(number: int, size: int = 1) -> str:
    """About 900 bytes at size 1, with a list, a table and code."""
    return (
        f"## Finding {number}\n\n"
        "Checkout slowed down **after the last release**, mostly where `retry_limit` is unset. "
        "The gateway closes idle connections, and each retry opens a *new* one. "
        "これは**「必須」**の修正です。\n\n"
        "1. Raise the pool's size\n2. Retry with the same key\n   - at most three times\n\n"
        f"{_table(number, 4 * size)}\n\n{_code(number, size)}\n\n"
    )


def report(length: int) -> str:
    """Sections of growing size, to at least `length` bytes."""
    text, numbers = "", count(1)
    while len(text.encode()) < length:
        text += section(number := next(numbers), size=number)
    return text
