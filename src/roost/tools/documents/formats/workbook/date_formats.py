"""The number formats that show a date, a time or a duration."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

CODE = r"\[(?:h+|m+|s+)\]|am/pm|a/p|上午/下午|y+|m+|d+|h+|s+|e+|g+|r+|a{3,}|b{2,}"

_IS_CODE = re.compile(CODE, re.IGNORECASE).fullmatch
_DAY_ZERO = date(1899, 12, 30).toordinal()
_DAYS_TO_1904 = 1462
_LAST_DAY = date.max.toordinal() - _DAY_ZERO
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = ("Saturday", "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_JAPANESE_WEEKDAYS = "土日月火水木金"
_WEEKDAYS_BY_LANGUAGE = {"ko": ("토일월화수목금", "{}요일"), "zh": ("六日一二三四五", "星期{}")}
_ERAS = (  # the first day, and the name as g, gg and ggg show it
    ((2019, 5, 1), ("R", "令", "令和")),
    ((1989, 1, 8), ("H", "平", "平成")),
    ((1926, 12, 25), ("S", "昭", "昭和")),
    ((1912, 7, 30), ("T", "大", "大正")),
    ((1868, 1, 1), ("M", "明", "明治")),
)
# A locale is named by a tag, or by a number whose last byte is the language.
_LOCALES = {
    "ja": r"\[\$-(ja\b|\w*411\b)",
    "ko": r"\[\$-(ko\b|\w*412\b)",
    "zh": r"\[\$-(zh\b|\w*[48c]04\b)",
    "taiwan": r"\[\$-(zh-tw|\w*404\b)",
    "gannen": r"x-gannen",  # an era's first year is written 元年
}


class _Moment(NamedTuple):
    year: int
    month: int
    day: int
    weekday: int  # from Saturday
    seconds: int  # since day zero
    fraction: str  # the digits of a second


_Field = Callable[[_Moment], str]


def is_date(tokens: Sequence[str]) -> bool:
    codes = [token.lower() for token in tokens if _IS_CODE(token)]
    # Beside digits, the letters of eras are the plain text of a format such as 0.00 EUR.
    return any(code[0] not in "egrb" or "0" not in tokens for code in codes)


def compile_date(
    tokens: Sequence[str], literal: Callable[[str], str], tags: str, from_1904: bool
) -> Callable[[float], str | None]:
    """The function gives None for a number that is no date. Excel fills such a cell with #."""
    locales = {name for name, pattern in _LOCALES.items() if re.search(pattern, tags)}
    codes = [token.lower() if _IS_CODE(token) else "" for token in tokens]
    if any(code.startswith("g") for code in codes):
        locales = locales if "taiwan" in locales else locales | {"ja"}
    has_noon = any("/" in code for code in codes)
    minutes = _minutes(codes)
    fields: list[_Field] = []
    decimals = 0
    for at, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if token == "0" and at and (tokens[at - 1] == "." or (decimals and tokens[at - 1] == "0")):
            fields.append(_digit(decimals))
            decimals += 1
        elif code and (at in minutes or code[0] in "[hs" or "/" in code):
            fields.append(_time_field(code, has_noon, locales))
        else:
            fields.append(_date_field(code, locales) if code else _fixed(literal(token)))
    has_day = any(
        code and code[0] in "ymdegrab" and "/" not in code and at not in minutes
        for at, code in enumerate(codes)
    )
    has_time = bool(minutes) or any(code.startswith(("[", "h", "s")) for code in codes)
    ticks, offset = 10**decimals, _DAYS_TO_1904 if from_1904 else 0

    def show(number: float) -> str | None:
        seconds, fraction = divmod(int(number * 86400 * ticks + 0.5), ticks)
        days = (seconds // 86400 if has_time else int(number + 1e-9)) + offset
        if has_day and days > _LAST_DAY:
            return None
        year, month, day = _day(days) if has_day else (0, 0, 0)
        moment = _Moment(year, month, day, days % 7, seconds, str(fraction).zfill(decimals))
        return "".join([field(moment) for field in fields])

    return show


def _day(days: int) -> tuple[int, int, int]:
    if days <= 60:  # Excel has a 0 January and a 29 February in 1900
        return (1900, 1, days) if days <= 31 else (1900, 2, days - 31)
    day = date.fromordinal(_DAY_ZERO + days)
    return day.year, day.month, day.day


def _minutes(codes: Sequence[str]) -> set[int]:
    """Where m is a minute and not a month: after hours, or before seconds."""
    places = [at for at, code in enumerate(codes) if code and "/" not in code]
    units = ["", *(codes[at].lstrip("[")[0] for at in places), ""]
    return {
        at
        for n, at in enumerate(places)
        if codes[at] in ("m", "mm") and (units[n] == "h" or units[n + 2] == "s")
    }


def _fixed(text: str) -> _Field:
    return lambda _: text


def _digit(place: int) -> _Field:
    return lambda moment: moment.fraction[place]


def _time_field(code: str, has_noon: bool, locales: set[str]) -> _Field:
    if "/" in code:
        halves = ("午前/午後" if "ja" in locales and code == "am/pm" else code.upper()).split("/")
        return lambda moment: halves[moment.seconds // 43200 % 2]
    letters = code.strip("[]")
    unit, width = _SECONDS[letters[0]], min(len(letters), 2)
    if letters != code:
        return lambda moment: str(moment.seconds // unit).zfill(width)
    if code[0] == "h" and has_noon:
        return lambda moment: str(moment.seconds // unit % 12 or 12).zfill(width)
    limit = 24 if code[0] == "h" else 60
    return lambda moment: str(moment.seconds // unit % limit).zfill(width)


def _date_field(code: str, locales: set[str]) -> _Field:
    size, is_japanese = len(code), "ja" in locales
    match code[0]:
        case "y" | "b":
            ahead = 543 if code[0] == "b" else 0  # the Buddhist calendar
            return lambda moment: str(moment.year + ahead)[-2 if size <= 2 else 0 :]
        case "m" if size <= 2:
            return lambda moment: str(moment.month).zfill(size)
        case "m" if is_japanese:
            return lambda moment: f"{moment.month}月"
        case "m":
            months = [name[: {3: 3, 5: 1}.get(size)] for name in _MONTHS.split()]
            return lambda moment: months[moment.month - 1]
        case "d" if size <= 2:
            return lambda moment: str(moment.day).zfill(size)
        case "d" if not is_japanese:
            return lambda moment: _WEEKDAYS[moment.weekday][: 3 if size == 3 else None]
        case "d" | "a":
            known = (names for language, names in _WEEKDAYS_BY_LANGUAGE.items() if language in locales)
            days, long = next(known, (_JAPANESE_WEEKDAYS, "{}曜日"))
            return lambda moment: ("{}" if size == 3 else long).format(days[moment.weekday])
        case "g" if not is_japanese:
            return _fixed("中華民國" if size > 2 else "民國")
        case "g":
            return lambda moment: _era(moment)[0][min(size, 3) - 1]
        case "e" if not is_japanese:
            return lambda moment: str(moment.year - (1911 if "taiwan" in locales else 0))
        case "e":
            first = "元" if "gannen" in locales else "1".zfill(size)
            return lambda moment: first if (year := _era(moment)[1]) == 1 else str(year).zfill(size)
    return lambda moment: f"{_era(moment)[0][2] if size > 1 else ''}{_era(moment)[1]:02}"  # r and rr


def _era(moment: _Moment) -> tuple[Sequence[str], int]:
    start, names = next(era for era in _ERAS if moment[:3] >= era[0])
    return names, moment.year - start[0] + 1
