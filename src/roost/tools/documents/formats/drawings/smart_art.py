"""A SmartArt diagram as a nested list, as PowerPoint's text pane shows it."""

from collections import defaultdict
from collections.abc import Iterator

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.drawings.text import plain
from roost.tools.documents.formats.shared.elements import attribute, find, number
from roost.tools.documents.formats.shared.ooxml import Package

_MAX_INDENT = 20


def read(package: Package, part: str) -> Iterator[str | LeftOut]:
    model = package.xml(part)
    points = {each.get("modelId", ""): each for each in model.iterfind("{*}ptLst/{*}pt")}
    below: defaultdict[str, list[str]] = defaultdict(list)
    for link in sorted(model.iterfind("{*}cxnLst/{*}cxn"), key=lambda link: number(link, "srcOrd")):
        if link.get("type", "parOf") == "parOf":
            # The lines and arrows before and after a point can have text too.
            below[link.get("srcId", "")] += (
                link.get(end, "") for end in ("parTransId", "destId", "sibTransId")
            )
    roots = [key for key, point in points.items() if point.get("type") == "doc"]
    # The name of the layout tells a cycle from a process or a hierarchy.
    layout = attribute(find(points[roots[0]], "prSet"), "loTypeId") if roots else ""
    kind = layout.rpartition("/")[2].partition("#")[0].rstrip("0123456789")
    yield f"[SmartArt: {kind}]" if kind and kind != "default" else "[SmartArt]"
    has_pictures = model.find("{*}ptLst/{*}pt/{*}spPr/{*}blipFill") is not None
    stack = [(key, 0) for key in reversed([*roots, *points])]  # those that nothing leads to come last
    while stack:
        key, depth = stack.pop()
        if (point := points.pop(key, None)) is None or point.get("type") == "pres":
            continue
        if text := plain(find(point, "t")):
            yield f"{'  ' * min(depth, _MAX_INDENT)}- {text}"
        is_level = point.get("type") != "doc"
        stack += ((each, depth + is_level) for each in reversed(below[key]))
    if has_pictures:
        yield LeftOut("pictures")
