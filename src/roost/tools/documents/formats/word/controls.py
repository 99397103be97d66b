"""Content controls: the check boxes, lists and text fields of a form."""

import re
from collections.abc import Callable
from functools import cached_property

from roost.tools.documents.formats.shared.elements import find, name_of
from roost.tools.documents.formats.shared.line import Marks
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.word.elements import attribute, is_on
from roost.tools.documents.formats.word.fields import TICKED, UNTICKED

_CORE_PROPERTIES = "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"
_STEP = re.compile(r"/(?:[\w.-]+:)?([\w.-]+)(?:\[(\d{1,9})\])?")


def content_marks(control: Element | None, marks: Marks) -> Marks:
    """A control that nobody has filled in shows a prompt, which is not its value."""
    return marks.tagged("Placeholder") if is_on(find(control, "sdtPr", "showingPlcHdr")) else marks


class Controls:
    def __init__(self, package: Package, main: str, leave_out: Callable[[str], None]) -> None:
        self._package, self._main, self._leave_out = package, main, leave_out
        self._children: dict[Element, dict[str, list[Element]]] = {}

    def value(self, control: Element) -> str | None:
        """What to show in place of the control's content. None if the content is right."""
        settings = find(control, "sdtPr")
        box, binding = find(settings, "checkbox"), find(settings, "dataBinding")
        if box is None and (binding is None or find(settings, "text") is None):
            return None
        if find(control, "sdtContent", "tbl") is not None:
            return None
        saved = "".join(each.text or "" for each in control.iter("{*}t"))
        if box is not None:
            if len(saved) > 1 or saved in (TICKED, UNTICKED, "☑"):
                return None
            return TICKED if is_on(find(box, "checked")) else UNTICKED
        # Programs fill in a form by changing its data alone. Word copies that in when it opens the file.
        bound = self._bound(attribute(binding, "storeItemID").upper(), attribute(binding, "xpath"))
        return bound if bound.strip() and "".join(bound.split()) != "".join(saved.split()) else None

    def _bound(self, store: str, path: str) -> str:
        """Only plain paths are followed, which are what Word writes. Other XPath can take very long."""
        if (node := self._stores.get(store)) is None or _STEP.sub("", path):
            return ""
        for step, place in _STEP.findall(path)[1:]:
            if node not in self._children:
                self._children[node] = {}
                for each in node:
                    self._children[node].setdefault(name_of(each), []).append(each)
            alike, index = self._children[node].get(step, []), int(place or 1) - 1
            if not 0 <= index < len(alike):
                return ""
            node = alike[index]
        return node.text or ""

    @cached_property
    def _stores(self) -> dict[str, Element]:
        package, found = self._package, {}
        try:
            for part in package.related("", "core-properties")[:1]:
                found[_CORE_PROPERTIES] = package.xml(part)
            for part in set(package.related(self._main, "customXml")):
                for about in package.related(part, "customXmlProps")[:1]:
                    found[attribute(package.xml(about), "itemID").upper()] = package.xml(part)
        except Exception:  # the zip, its compression and the XML each have errors of their own
            self._leave_out("the data behind form fields (damaged)")
        return found
