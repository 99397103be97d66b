"""Turns the characters of symbol fonts into Unicode. In Wingdings, the code of "þ" shows a ticked box."""

UNKNOWN = "[Symbol]"


def _codes(stretches: dict[int, str]) -> dict[int, str]:
    return {first + step: sign for first, signs in stretches.items() for step, sign in enumerate(signs)}


_FONTS = {
    "symbol": _codes(
        {
            0x21: "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾",
            0x61: "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
            0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑",
            0xF1: "〉∫",
        }
    ),
    "wingdings": _codes(
        {
            0x21: "✎✂✁",
            0x28: "☎✆✉✉",
            0x36: "⌛⌨",
            0x3E: "✇✍",
            0x41: "✌👌👍👎☜☞☝☟🖐☺😐☹💣☠",
            0x51: "✈☼💧❄",
            0x6C: "●❍■□□❑❒⬧⧫◆❖⬥⌧",
            0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
            0x9E: "·•▪○○○◉◎○▪☐",
            0xAA: "✦★✶✴✹✵",
            0xD5: "⌫⌦⮘➢⮙⮛",
            0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳",
            0xFB: "✗✓☒☑",
        }
    ),
    "wingdings 2": _codes(
        {
            0x4F: "✗✓☒☑☒☒",
            0x69: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
            0x95: "•●●●○○○◉⦿",
            0x9F: "▪■■■☐☐☐☐",
            0x2A: "☐",
        }
    ),
    "wingdings 3": _codes({0x21: "←→↑↓↖↗↙↘", 0x70: "▲▼△▽◀▶◁▷"}),
    "webdings": _codes({0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x67: "■", 0x6E: "●", 0x72: "✗"}),
}


def shown(text: str, font: str) -> str:
    if (codes := _FONTS.get(font.lower())) is None:
        return text
    return "".join(_sign(character, codes) for character in text)


def of_code(code: int, font: str) -> str:
    """A symbol that was inserted by its code."""
    if not 0x20 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return UNKNOWN
    sign = shown(chr(code), font)
    return UNKNOWN if "\uf000" <= sign <= "\uf0ff" else sign


def _sign(character: str, codes: dict[int, str]) -> str:
    # Word keeps a symbol's code either as it is, or added to U+F000.
    code = ord(character) - (0xF000 if "\uf020" <= character <= "\uf0ff" else 0)
    return chr(code) if code <= 0x20 or code > 0xFF else codes.get(code, UNKNOWN)
