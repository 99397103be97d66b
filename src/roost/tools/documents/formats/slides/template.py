"""What a slide takes from its layout and master: places, bullets, and the artwork behind its own shapes."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from roost.tools.documents.formats.shared.elements import attribute, children, find, is_on
from roost.tools.documents.formats.shared.ooxml import Element, Package

FOOTERS = ("dt", "ftr", "hdr", "sldNum")


def placeholder_of(shape: Element) -> Element | None:
    return find(shape[0], "nvPr", "ph") if len(shape) else None


def role_of(placeholder: Element | None) -> str:
    """The type of the master's placeholder that it inherits from. Empty for other shapes."""
    if placeholder is None:
        return ""
    kind = placeholder.get("type", "")
    return "title" if kind in ("title", "ctrTitle") else kind if kind in FOOTERS else "body"


def shapes_of(root: Element | None) -> Iterator[Element]:
    tree = find(root, "cSld", "spTree")
    return iter(()) if tree is None else children(tree)


class Inheritance(NamedTuple):
    shapes: Sequence[Element] = ()  # the nearest first
    list_styles: Sequence[Element] = ()


class Template:
    def __init__(self, layers: Sequence[tuple[str, Element]] = ()) -> None:
        """Takes the name and the XML of the layout, and then of its master."""
        self.artwork: list[tuple[str, list[Element]]] = []  # by the part that holds it
        self.has_pictures = False  # such as a logo, which is not marked on every slide
        backgrounds = (each for _, root in layers if (each := find(root, "cSld", "bg")) is not None)
        self.background = next(backgrounds, None)
        self._by_index: dict[str, Element] = {}
        self._by_role: list[dict[str, Element]] = [{}, {}]
        self._styles = find(layers[-1][1], "txStyles") if layers else None
        is_shown = True
        for depth, (part, root) in enumerate(layers):
            artwork = []
            for shape in shapes_of(root):
                if (placeholder := placeholder_of(shape)) is not None:  # its own text is only a prompt
                    self._by_role[depth].setdefault(role_of(placeholder), shape)
                    if depth == 0:
                        self._by_index.setdefault(placeholder.get("idx", "0"), shape)
                elif _has(shape, "{*}t", "{*}graphicData"):
                    artwork.append(shape)
                elif is_shown and _has(shape, "{*}blip"):
                    self.has_pictures = True
            if is_shown and artwork:
                self.artwork.append((part, artwork))
            is_shown = is_on(root, "showMasterSp", True)

    @classmethod
    def of_layout(cls, package: Package, xml: Callable[[str], Element], layout: str) -> "Template":
        return cls([(part, xml(part)) for part in (layout, *package.related(layout, "slideMaster")[:1])])

    def inheritance(self, placeholder: Element | None) -> Inheritance:
        if not (role := role_of(placeholder)):
            return Inheritance()
        in_layout = self._by_index.get(attribute(placeholder, "idx", "0"))
        if in_layout is None or role_of(placeholder_of(in_layout)) != role:
            in_layout = self._by_role[0].get(role)
        shapes = [each for each in (in_layout, self._by_role[1].get(role)) if each is not None]
        styles = [*(find(each, "txBody", "lstStyle") for each in shapes), find(self._styles, f"{role}Style")]
        return Inheritance(shapes, [each for each in styles if each is not None and len(each)])


def _has(shape: Element, *tags: str) -> bool:
    return next(shape.iter(*tags), None) is not None


NO_TEMPLATE = Template()
