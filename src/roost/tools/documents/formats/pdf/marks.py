"""Applies to text what is drawn over it: links, strikes, and the walls of cells."""

from dataclasses import replace
from functools import partial

from roost.tools.documents.formats.pdf.annotations import Annotations
from roost.tools.documents.formats.pdf.geometry import Box, Index
from roost.tools.documents.formats.pdf.runs import SLANTED, PageText, Run


def marked(runs: list[Run], text: PageText, notes: Annotations, drawn: list[Box], page: Box) -> list[Run]:
    """Cuts runs where a link, a strike or a cell begins or ends. `drawn` holds the page's ruled lines."""
    if not (notes.links or notes.strikes or drawn):
        return runs
    all_links = Index(page, ((box, (box, url)) for box, url in notes.links))
    strikes = Index(page, ((box, box) for box in notes.strikes))
    rules = Index(page, ((box, box) for box in drawn))
    words = Index(page, ((run.box, run) for run in runs))
    found, is_strike = [], {}
    for run in runs:
        if run.start < 0:
            found.append(run)
            continue
        links, struck, walls = all_links.meeting(run.box), strikes.meeting(run.box), []
        for rule in rules.meeting(run.box) if run.turns != SLANTED else ():
            if _is_through(rule, run):
                if rule not in is_strike:
                    is_strike[rule] = _follows_text(rule, run, words.meeting(rule))
                if is_strike[rule]:
                    struck.append(_widened(rule, run.size))
            elif run.turns == 0 and rule.height > run.size:
                walls.append(rule.center[0])
        if links or struck or walls:
            parts = text.split(run, partial(_marks_at, links, struck, walls))
            found += [replace(part, url=url, is_struck=is_struck) for (url, is_struck, _), part in parts]
        else:
            found.append(run)
    return found


def _is_through(rule: Box, run: Run) -> bool:
    line, text = rule.turned(run.turns), run.box.turned(run.turns)
    return (
        line.width > max(line.height, run.size / 3)
        and 0.28 < (line.center[1] - text.y0) / (text.height or 1) < 0.7
    )


def _follows_text(rule: Box, run: Run, met: list[Run]) -> bool:
    """A strike ends with its text. A chart's or a table's line that happens to cross text goes on."""
    line = rule.turned(run.turns)
    boxes = [each.box.turned(run.turns) for each in met]
    return sum(min(box.x1, line.x1) - max(box.x0, line.x0) for box in boxes) > 0.7 * line.width


def _widened(rule: Box, size: float) -> Box:
    x, y = (0, size / 2) if rule.width > rule.height else (size / 2, 0)
    return Box(rule.x0 - x, rule.y0 - y, rule.x1 + x, rule.y1 + y)


def _marks_at(
    links: list[tuple[Box, str]], strikes: list[Box], walls: list[float], x: float, y: float
) -> tuple[str, bool, int]:
    url = next((url for box, url in links if box.holds(x, y)), "")
    return url, any(box.holds(x, y) for box in strikes), sum(wall < x for wall in walls)
