"""Draws the saved figures: Roost beside its peers, and each figure against its target."""

import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from statistics import median

from benchmarks.compare import figures, results, targets
from benchmarks.compare.results import Result
from benchmarks.compare.targets import Outcome

FILE = "performance.svg"
# Middle tones on no background, since an image cannot know the theme of the page that shows it.
INK, ROOST, PEER, MISSED = "#737c87", "#2f81f7", "#9aa3ad", "#d9640a"
NAMES = {"roost": "Roost", "agno": "Agno", "adk": "ADK"}
PANELS = [
    ("CPU a turn, 50 sessions (ms)", "concurrent", "CPU ms a turn, all"),
    ("Message to first delta (ms)", "first-delta", "First delta ms"),
    ("A 1-second reply, 50 sessions (ms)", "paced", "Median run ms"),
    ("CPU at turn 200 (ms)", "growth", "CPU ms at the end"),
    ("Stored after 200 turns (MB)", "growth", "Stored MB"),
    ("First start to ready (s)", "start", "First start, seconds"),
]
WIDTH, ROW, COLUMNS, PANEL_HEIGHT, BAR = 900, 22, 3, 108, 175
TARGET_X, DOUBLING, LEFTMOST, RIGHTMOST = 456, 32, -4, 3


def draw(folder: Path) -> None:
    saved = results.load(folder)
    panels = [(title, saved[name], figure) for title, name, figure in PANELS if name in saved]
    shapes = [_text(10, 20, "Lower is better. Medians, with the range of the rounds as a line.")]
    for at, panel in enumerate(panels):
        shapes += _panel(10 + at % COLUMNS * WIDTH // COLUMNS, 52 + at // COLUMNS * PANEL_HEIGHT, *panel)
    top = 60 + math.ceil(len(panels) / COLUMNS) * PANEL_HEIGHT
    outcomes = list(targets.outcomes(saved))
    bottom = top + (len(outcomes) + 1) * ROW
    shapes += _axis(top, bottom - ROW // 2)
    for at, outcome in enumerate(outcomes, 1):
        shapes += _row(top + at * ROW, outcome)
    (folder / FILE).write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom}" width="{WIDTH}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}">\n'
        "<title>Roost beside Agno and Google ADK, and against its targets</title>\n"
        + "\n".join(shapes)
        + "\n</svg>\n",
        encoding="utf-8",
    )


def _panel(x: int, y: int, title: str, result: Result, figure: str) -> Iterator[str]:
    values = {name: [each[figure] for each in result.rounds[name]] for name in NAMES if name in result.rounds}
    scale, left = BAR / (max(map(max, values.values()), default=0) or 1), x + 46
    yield _text(x, y, title, 'font-weight="600"')
    for at, (name, each) in enumerate(values.items(), 1):
        line, colour = y + at * ROW, ROOST if name == "roost" else PEER
        yield _text(x, line, NAMES[name])
        yield _line(left, line - 4.5, left + median(each) * scale, line - 4.5, colour, 15)
        yield _line(left + min(each) * scale, line - 4.5, left + max(each) * scale, line - 4.5, INK, 2)
        yield _text(left + max(each) * scale + 6, line, figures.brief(median(each)))


def _axis(top: int, bottom: int) -> Iterator[str]:
    yield _text(10, top, "Roost against its targets", 'font-weight="600"')
    for share, label in ((1 / 16, "≤ 1/16"), (1 / 4, "1/4"), (1, "target"), (4, "4x")):
        yield _text(_x(share), top, label, 'text-anchor="middle"')
        yield _line(_x(share), top + 7, _x(share), bottom, INK, 1.2 if share == 1 else 0.3)


def _row(y: int, outcome: Outcome) -> Iterator[str]:
    most, colour = outcome.target.most, ROOST if outcome.met else MISSED
    yield _text(10, y, outcome.target.title)
    if most:
        low, middle, high = (_x(pick(outcome.values) / most) for pick in (min, median, max))
        yield _line(low, y - 4, high, y - 4, colour, 2)
        yield f'<circle cx="{middle:.1f}" cy="{y - 4}" r="4" fill="{colour}"/>'
    yield _text(570, y, outcome.spread)
    yield _text(762, y, outcome.limit)
    yield _text(840, y, outcome.verdict if outcome.full_size else "trial", f'fill="{colour}"')


def _x(share: float) -> float:
    return TARGET_X + DOUBLING * math.log2(min(max(share, 2**LEFTMOST), 2**RIGHTMOST))


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}" stroke-width="{width}"/>'


if __name__ == "__main__":
    draw(results.DOCS)
