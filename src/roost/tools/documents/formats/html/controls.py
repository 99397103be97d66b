"""What a form's controls and a list's markers show."""

from string import ascii_lowercase

from selectolax.lexbor import LexborNode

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
LIST_TYPES = {"1": "decimal", "a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}


def list_marker(number: int, list_style: str) -> str:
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


def shown_by(control: LexborNode) -> str:
    attributes = control.attributes
    kind, value = (attributes.get("type") or "").lower(), attributes.get("value") or ""
    match control.tag, kind:
        case "select", _:
            return _selected(control)
        case "textarea", _:
            value = "<br>".join(control.text().strip().splitlines())
        case "progress" | "meter", _:
            return f"[Gauge: {value} of {attributes.get('max') or 1}]" if value else ""
        case _, "hidden":
            return ""
        case _, "checkbox" | "radio":
            return "☒" if "checked" in attributes else "☐"
        case _, "submit" | "reset" | "button" | "image":
            return f"[Button: {attributes.get('alt') or value or kind}]"
        case _, "password" if value:
            value = "••••"
    if not value and (hint := attributes.get("placeholder")):
        return f"[Empty field, with the hint: {hint}]"
    return f"[Field: {value}]" if value else "[Empty field]"


def _selected(select: LexborNode) -> str:
    options = select.css("option")
    chosen = [option for option in options if "selected" in option.attributes]
    if "multiple" not in select.attributes:
        chosen = chosen[-1:] or options[:1]
    ids = {option.mem_id for option in chosen}
    others = _labels([option for option in options if option.mem_id not in ids])
    return f"[Selected: {_labels(chosen) or 'nothing'}{f'. Not selected: {others}' if others else ''}]"


def _labels(options: list[LexborNode]) -> str:
    return "; ".join(filter(None, (each.attributes.get("label") or each.text().strip() for each in options)))
