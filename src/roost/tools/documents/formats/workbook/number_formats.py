"""Shows a value as its number format does in Excel (ECMA-376, part 1, 18.8.30 and 18.8.31).

A format is compiled once to a function, since a large sheet has millions of values and a few formats.
"""

import re
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cache, lru_cache
from math import inf, isfinite
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from roost.tools.documents.formats.workbook import date_formats, numerals
from roost.tools.documents.formats.workbook.sheet import hidden

Show = Callable[[float], str]

_MAX_CODE_CHARS = 255  # Excel's own limit
_TOKEN = re.compile(
    rf'"[^"]*"?|[\\_*!].|general|g/標準|g/通用格式|g/표준|e[+-](?=[0#?])|{date_formats.CODE}|\[[^]]*\]|.',
    re.IGNORECASE | re.DOTALL,
)
_GENERAL = ("general", "g/標準", "g/通用格式", "g/표준")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[\d.]+(?:e[+-]?\d+)?)\]")
_COMPARISONS = {"<": lt, "<=": le, "=": eq, "<>": ne, ">=": ge, ">": gt}
_PLACEHOLDERS = ("0", "#", "?")
_EXACT = Context(prec=2000, rounding=ROUND_HALF_UP)
# Excel rounds a half up, in decimal. This lifts 1.005, which is a little less in binary, over the half.
_NUDGE = 1 + 2**-51

# The short date (14 and 22) follows the reader's computer, so it is given in the order that nobody misreads.
_BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?",
    13: "# ??/??", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss",
    47: "mm:ss.0", 48: "##0.0E+0", 49: "@",
    # Their currency sign, and brackets or a minus sign, also follow the computer.
    **dict.fromkeys((5, 6, 23, 24, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 25, 26, 39, 40, 43, 44), "#,##0.00"),
}  # fmt: skip
_THAI = {
    59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12, 70: 13, 71: 14, 72: 15, 73: 16, 74: 17, 75: 20, 76: 21,
    77: 22, 78: 45, 79: 46, 80: 47, 81: 14,
}  # fmt: skip
_JAPANESE = {
    **dict.fromkeys((27, 36, 50, 57), "ge.m.d"),
    **dict.fromkeys((28, 29, 51, 54, 58), "ggge年m月d日"),
    **dict.fromkeys((34, 52, 55), "yyyy年m月"),
    **dict.fromkeys((35, 53, 56), "m月d日"),
    30: "m/d/yy", 31: "yyyy年m月d日", 32: "h時mm分", 33: "h時mm分ss秒",
}  # fmt: skip
# The same ids are other formats in Korean and Chinese. By the fonts' character set, those that are times:
_TIMES = {129: (32, 33), 134: (32, 33, 34, 35, 55, 56), 136: (32, 33, 34, 35, 52, 53, 55, 56)}


def code_of(number: int, saved: str, charset: int) -> str:
    """The format with that id, which the file may have saved. `charset` is that of its first font."""
    if saved:  # Japanese and Korean fonts draw a backslash as their currency's sign
        return saved.replace('"\\"', '"₩"' if charset == 129 else '"¥"')
    if number not in _JAPANESE:
        return _BUILT_IN.get(_THAI.get(number, number), "General")
    if charset in _TIMES:
        return _BUILT_IN[21 if number in _TIMES[charset] else 14]
    return _JAPANESE[number]


def general(number: float) -> str:
    """With all 15 digits that Excel keeps, as the formula bar has them."""
    text = f"{number + 0.0:.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-10 < abs(number) < 1e21 else text.upper()


class _Section(NamedTuple):
    tokens: list[str]
    tags: str  # the colour, condition, locale and numerals, which are written in square brackets


@cache
def for_text(code: str) -> Callable[[str], str] | None:
    """None if text is shown as it is."""
    sections = _sections(code)
    tokens = sections[min(len(sections), 4) - 1].tokens
    if "@" not in tokens:
        if len(sections) < 4:
            return None
        shown = "".join(map(_literal, tokens)).strip()
        return lambda text: shown or hidden(text)
    pieces = [None if token == "@" else _literal(token) for token in tokens]
    if "".join("@" if piece is None else piece for piece in pieces).strip() == "@":
        return None
    return lambda text: "".join(text if piece is None else piece for piece in pieces).strip()


@cache
def for_numbers(code: str, from_1904: bool = False) -> Show:
    sections = _sections(code)[:3]
    if "@" in sections[-1].tokens:
        sections.pop()
    if not sections or (
        len(sections) == 1
        and "".join(sections[0].tokens).lower() in ("", *_GENERAL)
        and "dbnum" not in sections[0].tags
    ):
        return general
    shows = [_compile(section, from_1904) for section in sections]
    conditions = [_CONDITION.search(section.tags) for section in sections]
    if any(conditions):
        choose = _by_condition(sections, conditions)
    else:
        negative = (1, _needs_minus(*sections[:2])) if len(sections) > 1 else (0, True)
        zero = (2 if len(sections) > 2 else 0, False)

        def choose(number: float) -> tuple[int, bool]:
            return (0, False) if number > 0 else negative if number else zero

    def show(number: float) -> str:
        index, minus = choose(number)
        if index >= len(shows) or not isfinite(number) or (text := shows[index](abs(number))) is None:
            return general(number)
        if not (text := text.strip()):
            return hidden(general(number)) if number else ""
        return f"-{text}" if minus and text != (shows[index](0) or "").strip() else text

    if not date_formats.is_date(sections[0].tokens):
        if any(conditions):
            return show
        first = shows[0]  # most numbers are positive, and need none of the choices above
        return lambda number: (0 < number < inf and (first(number) or "").strip()) or show(number)
    # Only the 1904 system has negative dates.
    return lru_cache(4096)(
        lambda number: show(number) if number >= 0 or from_1904 or len(shows) > 1 else general(number)
    )


def _sections(code: str) -> list[_Section]:
    sections = [_Section([], "")]
    for token in _TOKEN.findall(code if len(code) <= _MAX_CODE_CHARS else ""):
        tokens, tags = sections[-1]
        if token == ";":
            sections.append(_Section([], ""))
        elif token.startswith("[") and not date_formats.is_date([token]):
            if token.startswith("[$") and (currency := token[2:-1].partition("-")[0]):
                tokens.append(f'"{currency}"')
            sections[-1] = _Section(tokens, tags + token.lower())
        else:
            tokens.append(token)
    return sections


def _needs_minus(positive: _Section, negative: _Section) -> bool:
    """Whether only its colour tells a negative number from a positive one."""
    first, second = ("".join(map(_literal, each.tokens)).strip() for each in (positive, negative))
    return first == second and positive.tags != negative.tags


def _by_condition(
    sections: Sequence[_Section], conditions: Sequence[re.Match[str] | None]
) -> Callable[[float], tuple[int, bool]]:
    """Chooses a section, and whether a minus sign goes before it."""
    tests = [(each[1], float(each[2])) if each else None for each in conditions]
    if len(tests) == 3 and not tests[1]:
        tests[1] = ("<", 0)
    tests[0] = tests[0] or (">", 0)
    is_unsigned = [any(_needs_minus(other, each) for other in sections) for each in sections]

    def choose(number: float) -> tuple[int, bool]:
        for index, test in enumerate(tests):
            if not test or _COMPARISONS[test[0]](number, test[1]):
                # A section that only negative numbers can reach writes its own sign.
                own = test and test[0] in ("<", "<=", "=") and test[1] <= 0
                rest = not test and (">=", 0) in tests[:index]
                return index, number < 0 and (is_unsigned[index] or not (own or rest))
        return len(tests), False

    return choose


def _literal(token: str) -> str:
    if token[0] == '"':
        return token.strip('"')
    if len(token) == 2 and token[0] in "\\!_*":
        return {"_": " ", "*": ""}.get(token[0], token[1])  # padding as wide as a character, and a filler
    return token


def _compile(section: _Section, from_1904: bool) -> Callable[[float], str | None]:
    show = _compile_tokens(section.tokens, section.tags, from_1904)
    if not (style := re.search(r"\[dbnum([123])\]", section.tags)):
        return show
    is_counted = not any(token in _PLACEHOLDERS for token in section.tokens)
    return lambda number: numerals.japanese(show(number) or general(number), int(style[1]), is_counted)


def _compile_tokens(tokens: list[str], tags: str, from_1904: bool) -> Callable[[float], str | None]:
    if any(token.lower() in _GENERAL for token in tokens):
        return lambda number: "".join(
            general(number) if token.lower() in _GENERAL else _literal(token) for token in tokens
        )
    if date_formats.is_date(tokens):
        return date_formats.compile_date(tokens, _literal, tags, from_1904)
    if not any(token in _PLACEHOLDERS for token in tokens):
        text = "".join(map(_literal, tokens))
        return lambda _: text
    shape = "".join(token if len(token) == 1 else '"' for token in tokens)
    if shape.count("/") == 1 and (found := re.search(r'([0#?]+)[ "]*/[ "]*([1-9]\d*|[0#?]+)', shape)):
        return _fraction(tokens, found)
    if exponents := [at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")]:
        return _scientific(tokens, exponents[0])
    return _decimal(tokens, shape)


def _rounded(number: float, shift: int, decimals: int) -> tuple[str, str]:
    """The digits before and after the point."""
    exact = Decimal(f"{number:.15g}").scaleb(shift).quantize(Decimal(1).scaleb(-decimals), context=_EXACT)
    whole, _, fraction = f"{exact:f}".partition(".")
    return whole.lstrip("0"), fraction


def _split(tokens: Sequence[str]) -> tuple[list[str], list[str]]:
    """Before the point, and from the point on."""
    point = tokens.index(".") if "." in tokens else len(tokens)
    return list(tokens[:point]), list(tokens[point:])


def _places(tokens: Sequence[str]) -> list[int]:
    return [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS]


def _whole(tokens: Sequence[str], digits: str, is_grouped: bool = False) -> str:
    """Fills the placeholders from the right. The first one takes all the digits that are left."""
    places, shown = _places(tokens), list(map(_literal, tokens))
    least = max((len(places) - n for n, at in enumerate(places) if tokens[at] == "0"), default=0)
    cells = list(digits.zfill(least))
    for at in range(len(cells) - 4, -1, -3) if is_grouped else ():
        cells[at] += ","
    for at in reversed(places):
        shown[at] = "".join(cells) if at == places[0] else cells.pop() if cells else ""
    return "".join(shown if places else shown + cells)


def _decimals(tokens: Sequence[str], digits: str) -> str:
    shown, needed = list(map(_literal, tokens)), len(digits.rstrip("0"))
    for n, at in enumerate(_places(tokens)):
        shown[at] = digits[n] if n < needed or tokens[at] == "0" else ""
    return "".join(shown)


def _decimal(tokens: list[str], shape: str) -> Show:
    is_grouped = bool(re.search(r"[0#?],+[0#?]", shape.partition(".")[0]))
    thousands = sum(map(len, re.findall(r"(?<=[0#?.]),+(?![0#?,])", shape)))
    shift = 2 * shape.count("%") - 3 * thousands
    commas = {at for run in re.finditer(r"(?<=[0#?.]),+", shape) for at in range(*run.span())}
    tokens = [token for at, token in enumerate(tokens) if at not in commas]
    before, after = _split(tokens)
    decimals = len(_places(after))

    def show(number: float) -> str:
        whole, fraction = _rounded(number, shift, decimals)
        return _whole(before, whole, is_grouped) + _decimals(after, fraction)

    first, *_, last = _places(tokens) * 2
    if "." in tokens[:first] or not re.fullmatch(r"#*0(\.0+)?", "".join(tokens[first : last + 1])):
        return show
    # Python can write the usual formats by itself, ten times as fast.
    prefix, suffix = ("".join(map(_literal, each)) for each in (tokens[:first], tokens[last + 1 :]))
    spec, factor = f"{',' if is_grouped else ''}.{decimals}f", 10.0**shift * _NUDGE
    limit = 10.0 ** (13 - decimals - shift)
    return lambda number: f"{prefix}{number * factor:{spec}}{suffix}" if number < limit else show(number)


def _scientific(tokens: list[str], at: int) -> Show:
    before, after = _split(tokens[:at])
    width, decimals = len(_places(before)), len(_places(after))
    step = width if "#" in before else 1  # ##0.0E+0 keeps the exponent a multiple of three
    letter, plus = tokens[at][0], tokens[at][1:].strip("-")

    def show(number: float) -> str:
        size = Decimal(f"{number:.15g}").adjusted()
        exponent = 0 if not number else size // step * step if step > 1 else size - width + 1
        if len(_rounded(number, -exponent, decimals)[0]) > width:  # 9.99 was rounded up to 10.0
            exponent += step
        whole, fraction = _rounded(number, -exponent, decimals)
        power = _whole(tokens[at + 1 :], str(abs(exponent)))
        sign = "-" if exponent < 0 else plus
        return f"{_whole(before, whole)}{_decimals(after, fraction)}{letter}{sign}{power}"

    return show


def _fraction(tokens: list[str], found: re.Match[str]) -> Show:
    before = [token for token in tokens[: found.start()] if token != ","]
    suffix = "".join(map(_literal, tokens[found.end() :]))
    is_mixed, is_grouped = bool(_places(before)), "," in found.string[: found.start()]
    fixed = 0 if found[2][0] in _PLACEHOLDERS else int(found[2])

    def show(number: float) -> str:
        exact = Fraction(number)
        bottom = fixed or exact.limit_denominator(10 ** len(found[2]) - 1).denominator
        top = int(exact * bottom + Fraction(1, 2))
        whole, top = divmod(top, bottom) if is_mixed else (0, top)
        if is_mixed and not top:
            return _whole(before, str(whole), is_grouped).rstrip() + suffix
        return f"{_whole(before, str(whole or ''), is_grouped)}{top}/{bottom}{suffix}"

    return show
