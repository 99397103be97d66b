"""Printing what several rounds measured."""

from collections.abc import Sequence
from statistics import median

Round = dict[str, float]


def show(title: str, rounds: Sequence[Round]) -> None:
    print(f"{title}: the median of {len(rounds)} rounds, and their range")
    for name in rounds[0]:
        values = [each[name] for each in rounds]
        print(f"  {name}: {median(values):.2f} ({min(values):.2f} to {max(values):.2f})", flush=True)


def ratios(rounds: Sequence[Round], bases: Sequence[Round]) -> list[Round]:
    """Round by round, since the machine's speed drifts. Only figures that both have."""
    names = [name for name in rounds[0] if all(base.get(name) for base in bases)]
    return [
        {name: each[name] / base[name] for name in names} for each, base in zip(rounds, bases, strict=True)
    ]


def brief(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
