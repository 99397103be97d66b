"""What the styles of an .xlsx file do to a cell: its number format, its font and its colours."""

from colorsys import hls_to_rgb, rgb_to_hls
from typing import NamedTuple

from roost.tools.documents.formats.shared.colours import WHITE, rgb
from roost.tools.documents.formats.shared.elements import attribute, find, is_on, number
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.workbook import number_formats
from roost.tools.documents.formats.workbook.colours import Paint

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{each}" for each in range(1, 7)), "hlink", "folHlink")
_PALETTE_SIZE = 64  # the indexes after it are the window's own colours


class Style(NamedTuple):
    number_format: str = "General"
    is_struck: bool = False
    is_white: bool = False  # in a cell with no fill
    paint: Paint = Paint()


def styles(root: Element, theme: Element | None, codes: dict[str, str]) -> list[Style]:
    """`codes` has the number formats that the file saves, by their ids."""
    palette = _Palette(root, theme)
    # Some programs wrap a font or a style in mc:AlternateContent, once for each choice.
    fonts = [next(each.iter("{*}font"), each) for each in root.iterfind("{*}fonts/*")]
    struck = {index for index, font in enumerate(fonts) if is_struck(font)}
    inks = {index: palette.colour(find(font, "color")) for index, font in enumerate(fonts)}
    underlined = {index for index, font in enumerate(fonts) if find(font, "u") is not None}
    fills = dict(enumerate(map(palette.fill, root.iterfind("{*}fills/*"))))
    charset = number(find(fonts[0], "charset"), "val") if fonts else 0
    found = []
    for each in root.iterfind("{*}cellXfs/*"):
        style = next(each.iter("{*}xf"), each)
        key, font, fill = (number(style, name) for name in ("numFmtId", "fontId", "fillId"))
        code = number_formats.code_of(key, codes.get(str(key), ""), charset)
        is_white = inks.get(font) == WHITE and (not fill or fills.get(fill) == WHITE)
        paint = Paint.of(fills.get(fill, b""), inks.get(font, b""), is_underlined=font in underlined)
        found.append(Style(code, font in struck, is_white, paint))
    return found


def is_struck(font: Element) -> bool:
    return (strike := find(font, "strike")) is not None and is_on(strike, "val", default=True)


class _Palette:
    def __init__(self, styles: Element, theme: Element | None) -> None:
        scheme = find(theme, "themeElements", "clrScheme")
        self._themed = {0: WHITE}
        for index, name in enumerate(_THEME_ORDER):
            if (own := find(scheme, name, "*")) is not None:
                self._themed[index] = rgb(own.get("lastClr") or own.get("val", ""))
        self._indexed = [rgb(each.get("rgb", "")) for each in styles.iterfind("{*}colors/{*}indexedColors/*")]

    def fill(self, fill: Element) -> bytes:
        if (pattern := find(fill, "patternFill")) is None:
            stops = map(self.colour, fill.iterfind("{*}gradientFill/{*}stop/{*}color"))
            return min(stops, default=b"")
        if pattern.get("patternType", "none") == "none":
            return b""
        return self.colour(find(pattern, "fgColor")) or bytes(3)  # hatching is black unless it says otherwise

    def colour(self, colour: Element | None) -> bytes:
        found = rgb(attribute(colour, "rgb")) or self._themed.get(number(colour, "theme", -1), b"")
        if not found and 0 <= (index := number(colour, "indexed", -1)) < _PALETTE_SIZE:
            found = self._indexed[index] if index < len(self._indexed) else _default_colour(index)
        if not found or not 0 < abs(tint := float(attribute(colour, "tint") or 0)) <= 1:
            return found
        hue, light, saturation = rgb_to_hls(*(each / 255 for each in found))
        light += tint * (light if tint < 0 else 1 - light)
        return bytes(round(each * 255) for each in hls_to_rgb(hue, light, saturation))


def _default_colour(index: int) -> bytes:
    from xlrd.formatting import excel_default_palette_b8

    return bytes(excel_default_palette_b8[index - 8 if index >= 8 else index])  # the first eight come twice
