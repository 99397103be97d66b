"""A chart as its kind, its titles and a table of the data that was saved with it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.drawings.text import paragraphs, plain
from roost.tools.documents.formats.shared import markdown
from roost.tools.documents.formats.shared.elements import attribute, find, is_on, name_of, number, one_line
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.workbook import number_formats

Points = dict[int, str]  # by index. A chart's own count of them is not trusted

_MAX_COLUMNS = 64  # of one table, so that many series with a point each do not make a vast grid
_MAX_LEVELS = 16
_KINDS = {
    "ofPie": "pie",
    "boxWhisker": "box and whisker",
    "clusteredColumn": "histogram",
    "paretoLine": "Pareto",
    "regionMap": "map",
}
_GROUPINGS = {"stacked": "stacked ", "percentStacked": "100% stacked "}
_SHORT_DATE = {"m/d/yyyy": "yyyy-mm-dd"}  # each computer shows it in its own order
_UNREAD = {"trendline": "trend lines of charts", "errBars": "error bars of charts"}


class _Series(NamedTuple):
    kind: str
    name: str
    categories: Points
    columns: dict[str, Points]  # by what follows the series' name in the column's title
    source: str  # the cells that it is drawn from


def read(package: Package, part: str) -> Iterator[str | LeftOut]:
    space = package.xml(part)
    if (plot := find(space, "chart", "plotArea")) is None:
        raise KeyError(part)
    all_series = list(_series(plot) if find(space, "chartData") is None else _extended_series(space, plot))
    kinds = list(dict.fromkeys(each.kind for each in all_series))
    title = _text(find(space, "chart", "title"))
    label = f"Chart ({', '.join(kinds)})" if kinds else "Chart"
    yield f"[{label}: {title}]" if title else f"[{label}]"
    yield from _axes(plot)
    tables: defaultdict[tuple[tuple[int, str], ...], list[tuple[str, Points]]] = defaultdict(list)
    for count, series in enumerate(all_series, 1):
        name = (series.name or f"Series {count}") + (f" ({series.kind})" if len(kinds) > 1 else "")
        if series.columns[""]:
            columns = [(name + suffix, points) for suffix, points in series.columns.items() if points]
            tables[tuple(series.categories.items())] += columns
        elif series.source:
            yield f"{name}: drawn from {series.source}"
            yield LeftOut("values of charts that were saved without them")
    for count, (categories, columns) in enumerate(tables.items()):
        if count:
            yield ""
        yield from _table(dict(categories), columns)
    for drawing in package.related(part, "chartUserShapes"):
        shapes = package.xml(drawing)
        for body in shapes.iter("{*}txBody"):
            yield from (f"[Text on the chart: {line}]" for line in paragraphs(body))
        if shapes.find(".//{*}pic") is not None:
            yield LeftOut("pictures")
    yield from (
        LeftOut(what) for name, what in _UNREAD.items() if plot.find(f"*/{{*}}ser/{{*}}{name}") is not None
    )


def _table(categories: Points, columns: list[tuple[str, Points]]) -> Iterator[str]:
    for first in range(0, len(columns), _MAX_COLUMNS):
        some = columns[first : first + _MAX_COLUMNS]
        if first:
            yield ""
        yield markdown.row(["", *(name for name, _ in some)]).rstrip()
        yield markdown.rule(len(some) + 1).rstrip()
        indexes = {index for _, points in some for index in points}.union(() if first else categories)
        for index in sorted(indexes):
            category = categories.get(index, "" if categories else str(index + 1))
            yield markdown.row([category, *(points.get(index, "") for _, points in some)]).rstrip()


def _axes(plot: Element) -> Iterator[str]:
    for axis in plot.iterchildren("{*}catAx", "{*}dateAx", "{*}valAx", "{*}serAx", "{*}axis"):
        deleted = find(axis, "delete")
        title = _text(find(axis, "title"))
        unit = attribute(find(axis, "dispUnits", "builtInUnit"), "val")
        if unit and not (deleted is not None and is_on(deleted, "val", True)):
            words = re.sub("(?=[A-Z])", " ", unit).lower()
            title = f"{title} (drawn in {words}; the table has the whole values)".lstrip()
        if title:
            is_of_values = name_of(axis) == "valAx" or find(axis, "valScaling") is not None
            name = "Value" if is_of_values else "Category"
            if find(plot, "scatterChart") is not None or find(plot, "bubbleChart") is not None:
                name = "X" if attribute(find(axis, "axPos"), "val") in ("b", "t") else "Y"
            yield f"{name} axis: {title}"


def _series(plot: Element) -> Iterator[_Series]:
    axis_format = _own_format(next(plot.iterchildren("{*}catAx", "{*}dateAx"), None))
    for chart in plot.iterchildren("{*}*"):
        kind = name_of(chart).removesuffix("Chart").removesuffix("3D")
        if kind == "bar" and attribute(find(chart, "barDir"), "val") != "bar":
            kind = "column"
        kind = _GROUPINGS.get(attribute(find(chart, "grouping"), "val"), "") + _KINDS.get(kind, kind)
        for series in sorted(
            chart.iterchildren("{*}ser"), key=lambda each: number(find(each, "order"), "val")
        ):
            labels = next((each for at in (series, chart) if (each := find(at, "dLbls")) is not None), None)
            values = next(series.iterchildren("{*}val", "{*}yVal"), None)
            categories = next(series.iterchildren("{*}cat", "{*}xVal"), None)
            columns = {
                "": _data(values, _own_format(labels)),
                " (size)": _data(find(series, "bubbleSize")),
                " (label)": _labels(series),
            }
            is_plain = categories is None or categories.findtext(".//{*}formatCode", "General") == "General"
            names = _data(categories, axis_format if is_plain else "")
            yield _Series(kind, _text(find(series, "tx")), names, columns, _source(values))


def _extended_series(space: Element, plot: Element) -> Iterator[_Series]:
    """Waterfalls, treemaps and the other kinds that came with Office 2016."""
    all_data = {each.get("id"): each for each in space.iterfind("{*}chartData/{*}data")}
    for series in plot.iterfind("{*}plotAreaRegion/{*}series"):
        if is_on(series, "hidden"):
            continue
        data = all_data.pop(attribute(find(series, "dataId"), "val"), None)
        kind, values = series.get("layoutId", ""), find(data, "numDim")
        name, categories = _text(find(series, "tx")), _data(find(data, "strDim"))
        yield _Series(_KINDS.get(kind, kind), name, categories, {"": _data(values)}, _source(values))


def _labels(series: Element) -> Points:
    """Those that a person typed or took from cells. The others repeat the data."""
    from_cells = _points(series.find("{*}extLst/{*}ext/{*}datalabelsRange/{*}dlblRangeCache"))
    typed = {
        number(find(label, "idx"), "val"): plain(rich)
        for label in series.iterfind("{*}dLbls/{*}dLbl")
        if (rich := find(label, "tx", "rich")) is not None and rich.find("{*}p/{*}r") is not None
    }
    return from_cells | {index: text for index, text in typed.items() if "[CELLRANGE]" not in text}


def _text(holder: Element | None) -> str:
    if holder is None:
        return ""
    if (rich := holder.find(".//{*}rich")) is not None:
        return plain(rich)
    return one_line(" ".join(each.text or "" for each in holder.iter("{*}v"))) or _source(holder)


def _source(holder: Element | None) -> str:
    return "" if holder is None else one_line(holder.findtext(".//{*}f") or "")


def _own_format(labels_or_axis: Element | None) -> str:
    """Its number format, unless it follows the cells."""
    found = find(labels_or_axis, "numFmt")
    return "" if is_on(found, "sourceLinked") else attribute(found, "formatCode")


def _data(holder: Element | None, own_format: str = "") -> Points:
    """Categories may have levels, the innermost first. An outer one is written only where it starts."""
    if holder is None:
        return {}
    lists = holder.iter("{*}lvl", "{*}strCache", "{*}numCache", "{*}strLit", "{*}numLit")
    levels = [_points(each, own_format) for each in lists][:_MAX_LEVELS]
    if len(levels) == 1:
        return levels[0]
    joined, outer = {}, [""] * len(levels)
    for index in sorted({index for level in levels for index in level}):
        outer = [level.get(index, last) for level, last in zip(levels, ["", *outer[1:]], strict=True)]
        joined[index] = " / ".join(filter(None, reversed(outer)))
    return joined


def _points(cache: Element | None, own_format: str = "") -> Points:
    if cache is None:
        return {}
    code = cache.findtext("{*}formatCode") or cache.get("formatCode", "")
    is_numeric = name_of(cache).startswith("num") or bool(code)
    system = find(cache.getroottree().getroot(), "date1904")
    from_1904 = system is not None and is_on(system, "val", True)
    points = {}
    for point in cache.iterchildren("{*}pt"):
        value = point.findtext("{*}v", point.text or "")
        if is_numeric:
            value = _shown(value, own_format or point.get("formatCode", code), from_1904)
        points[number(point, "idx")] = value
    return points


def _shown(value: str, code: str, from_1904: bool) -> str:
    try:
        amount = float(value)
    except ValueError:  # such as #N/A
        return value
    return number_formats.for_numbers(_SHORT_DATE.get(code, code), from_1904)(amount)
