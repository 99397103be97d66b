"""Writes a number in one of Word's formats for lists and notes (ECMA-376, part 1, 17.18.59)."""

from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase
from unicodedata import normalize

_MAX = 32_767  # as in Word. Letters and Roman numerals grow with the number
_KANJI = "〇一二三四五六七八九"
_AIUEO = "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜｦﾝ"
_IROHA = "ｲﾛﾊﾆﾎﾍﾄﾁﾘﾇﾙｦﾜｶﾖﾀﾚｿﾂﾈﾅﾗﾑｳヰﾉｵｸﾔﾏｹﾌｺｴﾃｱｻｷﾕﾒﾐｼヱﾋﾓｾｽﾝ"
_ROMAN = {
    "M": 1000,
    "CM": 900,
    "D": 500,
    "CD": 400,
    "C": 100,
    "XC": 90,
    "L": 50,
    "XL": 40,
    "X": 10,
    "IX": 9,
    "V": 5,
    "IV": 4,
    "I": 1,
}
_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}

_Format = Callable[[int], str]


def _digits(digits: str) -> _Format:
    return lambda number: "".join(digits[int(each)] for each in str(number))


def _doubling(letters: str) -> _Format:
    """After z come aa and bb."""
    return lambda number: letters[(number - 1) % len(letters)] * ((number - 1) // len(letters) + 1)


def _cycling(letters: str) -> _Format:
    return lambda number: letters[(number - 1) % len(letters)]


def _listed(signs: str) -> _Format:
    return lambda number: signs[number - 1] if number <= len(signs) else str(number)


def _from(first: str, count: int) -> _Format:
    return _listed("".join(chr(ord(first) + step) for step in range(count)))


def _counting(digits: str, units: str, *, bare: str = "", gap: str = "") -> _Format:
    """The `bare` units need no "one" before them. `gap` stands for the zeros inside a number."""

    def write(number: int) -> str:
        text = ""
        for place, digit in zip(range(len(str(number)) - 1, -1, -1), map(int, str(number)), strict=True):
            unit = units[place - 1] if place else ""
            if digit:
                is_bare = digit == 1 and unit and unit in bare and not (gap and text)
                text += unit if is_bare else digits[digit] + unit
            elif not text.endswith(gap):
                text += gap
        return text.removesuffix(gap)

    return write


def _roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _words(number: int) -> str:
    if number < 20:
        return _UNITS[number]
    if number < 100:
        return _TENS[number // 10 - 2] + (f"-{_UNITS[number % 10]}" if number % 10 else "")
    size, unit = (100, "hundred") if number < 1000 else (1000, "thousand")
    return f"{_words(number // size)} {unit}" + (f" {_words(number % size)}" if number % size else "")


def _ordinal_words(number: int) -> str:
    words = _words(number)
    last = words.replace("-", " ").split()[-1]
    return words.removesuffix(last) + _ORDINALS.get(
        last, f"{last[:-1]}ieth" if last in _TENS else f"{last}th"
    )


_DIGITS: dict[str, _Format] = {
    "none": lambda _: "",
    "bullet": lambda _: "",
    "decimal": str,
    "decimalHalfWidth": str,
    "decimalZero": "{:02}".format,
    "001, 002, 003, ...": "{:03}".format,
    "0001, 0002, 0003, ...": "{:04}".format,
    "00001, 00002, 00003, ...": "{:05}".format,
    "decimalFullWidth": _digits("０１２３４５６７８９"),
    "decimalFullWidth2": _digits("０１２３４５６７８９"),
    "ideographDigital": _digits(_KANJI),
    "japaneseDigitalTenThousand": _digits(_KANJI),
    "taiwaneseDigital": _digits("○" + _KANJI[1:]),
    "koreanDigital": _digits("영일이삼사오육칠팔구"),
    "thaiNumbers": _digits("๐๑๒๓๔๕๖๗๘๙"),
    "hindiNumbers": _digits("०१२३४५६७८९"),
    "hex": "{:X}".format,
    "numberInDash": "- {} -".format,
    "ordinal": _ordinal,
    "cardinalText": lambda number: _words(number).capitalize(),
    "ordinalText": lambda number: _ordinal_words(number).capitalize(),
}
_WITHOUT_ZERO: dict[str, _Format] = {
    "upperRoman": _roman,
    "lowerRoman": lambda number: _roman(number).lower(),
    "upperLetter": _doubling(ascii_uppercase),
    "lowerLetter": _doubling(ascii_lowercase),
    "russianLower": _doubling("абвгдежзиклмнопрстуфхцчшщыэюя"),
    "russianUpper": _doubling("АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ"),
    "chicago": _doubling("*†‡§"),
    "aiueo": _cycling(_AIUEO),
    "aiueoFullWidth": _cycling(normalize("NFKC", _AIUEO)),
    "iroha": _cycling(_IROHA),
    "irohaFullWidth": _cycling(normalize("NFKC", _IROHA)),
    "ganada": _cycling("가나다라마바사아자차카타파하"),
    "chosung": _cycling("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    "decimalEnclosedCircle": _from("①", 20),
    "decimalEnclosedCircleChinese": _from("①", 10),
    "decimalEnclosedParen": _from("⑴", 20),
    "decimalEnclosedFullstop": _from("⒈", 20),
    "ideographEnclosedCircle": _from("㈠", 10),
    "ideographTraditional": _listed("甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": _listed("子丑寅卯辰巳午未申酉戌亥"),
    "japaneseCounting": _counting(_KANJI, "十百千万", bare="十百千"),
    "japaneseLegal": _counting("〇壱弐参四伍六七八九", "拾百阡萬"),
    "koreanCounting": _counting("영일이삼사오육칠팔구", "십백천만", bare="십백천만"),
    "chineseCounting": _counting(_KANJI, "十百千万", bare="十", gap="〇"),
    "chineseCountingThousand": _counting(_KANJI, "十百千万", bare="十", gap="〇"),
    "taiwaneseCounting": _counting(_KANJI, "十百千萬", bare="十", gap="零"),
    "taiwaneseCountingThousand": _counting(_KANJI, "十百千萬", bare="十", gap="零"),
    "chineseLegalSimplified": _counting("零壹贰叁肆伍陆柒捌玖", "拾佰仟萬", gap="零"),
    "ideographLegalTraditional": _counting("零壹貳參肆伍陸柒捌玖", "拾佰仟萬", gap="零"),
}


def is_known(format_name: str) -> bool:
    return format_name in _DIGITS or format_name in _WITHOUT_ZERO


def written(number: int, format_name: str) -> str:
    """In plain digits if the format is unknown, or has no sign for the number."""
    if format_name in _DIGITS and 0 <= number <= _MAX:
        return _DIGITS[format_name](number)
    return _WITHOUT_ZERO.get(format_name, str)(number) if 0 < number <= _MAX else str(number)
