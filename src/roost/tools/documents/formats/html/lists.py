"""The numbers and letters before a list's items."""

from collections.abc import Iterator
from string import ascii_lowercase

from selectolax.lexbor import LexborNode

from roost.tools.documents.formats.html import tables
from roost.tools.documents.formats.html.styles import Style, Styles

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
_GOJUON = "あいうえおかきくけこさしすせそたちつてとなにぬねのはひふへほまみむめもやゆよらりるれろわゐゑをん"
_IROHA = "いろはにほへとちりぬるをわかよたれそつねならむうゐのおくやまけふこえてあさきゆめみしゑひもせす"
_TO_KATAKANA = {code: code + ord("ア") - ord("あ") for code in map(ord, _GOJUON)}
_ALPHABETS = {
    "alpha": ascii_lowercase,
    "latin": ascii_lowercase,
    "greek": "αβγδεζηθικλμνξοπρστυφχψω",
    "hiragana": _GOJUON,
    "katakana": _GOJUON.translate(_TO_KATAKANA),
    "hiragana-iroha": _IROHA,
    "katakana-iroha": _IROHA.translate(_TO_KATAKANA),
}
_TYPES = {"1": "decimal", "a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}


def _marker(number: int, list_style: str) -> str:
    if any(word in ("none", "disc", "circle", "square") for word in list_style.split()):
        return "- "
    name = next((word for word in list_style.split() if word not in ("inside", "outside")), "")
    system, marker = name.removeprefix("lower-").removeprefix("upper-"), ""
    if system == "roman" and 0 < number < 4000:
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            marker += letters * times
    elif letters := _ALPHABETS.get(system, ""):
        while number > 0:
            number, index = divmod(number - 1, len(letters))
            marker = letters[index] + marker
    return f"{(marker.upper() if name.startswith('upper') else marker) or number}. "


def markers(node: LexborNode, style: Style, styles: Styles) -> dict[int, str]:
    """By the `mem_id` of each item."""
    found: dict[int, str] = {}
    if node.tag != "ol":
        return found
    attributes = node.attributes
    items = [(item, styles.of(item, item.attributes)) for item in _items(node)]
    items = [(item, own) for item, own in items if own.get("display") != "none"]
    step = -1 if "reversed" in attributes else 1
    number = tables.integer(attributes.get("start"), 1 if step == 1 else len(items))
    shared = style.get("list-style") or _TYPES.get(attributes.get("type") or "", "")
    for item, own in items:
        number = tables.integer(item.attributes.get("value"), number)
        kind = own.get("list-style") or _TYPES.get(item.attributes.get("type") or "", shared)
        found[item.mem_id] = _marker(number, kind)
        number += step
    return found


def _items(listing: LexborNode) -> Iterator[LexborNode]:
    """Its own items, also those that an editor has wrapped in another element."""
    stack = [listing.iter()]
    while stack:
        if (node := next(stack[-1], None)) is None:
            stack.pop()
        elif node.tag == "li":
            yield node
        elif node.tag not in ("ol", "ul", "menu"):
            stack.append(node.iter())
