"""A slide's comments, in the old form or in the threaded one that came in 2021."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from roost.tools.documents.formats.drawings.text import plain
from roost.tools.documents.formats.shared.elements import DAMAGE, find, name_of, one_line
from roost.tools.documents.formats.shared.ooxml import Package


def authors(package: Package, presentation: str) -> dict[str, str]:
    """Their names by their ids. If the list is damaged, the comments are given without names."""
    names: dict[str, str] = {}
    for part in package.related(presentation, "commentAuthors") + package.related(presentation, "authors"):
        with suppress(*DAMAGE):
            names |= {each.get("id", ""): one_line(each.get("name", "")) for each in package.xml(part)}
    return names


def read(package: Package, part: str, names: Mapping[str, str]) -> Iterator[str]:
    for comment in package.xml(part).iter("{*}cm", "{*}reply"):
        is_reply = name_of(comment) == "reply" or comment.find("{*}extLst//{*}parentCm") is not None
        label = "Reply" if is_reply else "Comment"
        if name := names.get(comment.get("authorId", "")):
            label += f" by {name}"
        if comment.get("status") in ("resolved", "closed"):
            label += ", resolved"
        if text := one_line(comment.findtext("{*}text") or "") or plain(find(comment, "txBody")):
            yield f"[{label}: {text}]"
