"""The numbers of an automatically numbered list (ECMA-376, part 1, 20.1.10.61)."""

_MAX_START = 32767
_ENDINGS = {
    "ParenBoth": "({})",
    "ParenR": "{})",
    "DbPeriod": "{}\N{FULLWIDTH FULL STOP}",
    "Period": "{}.",
    "Minus": "{}-",
}
_ROMAN = {
    "M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50,
    "XL": 40, "X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1,
}  # fmt: skip
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
_KANJI = "〇一二三四五六七八九"


class Counter:
    """A list goes on past deeper paragraphs. It starts again after any other that is not numbered alike."""

    def __init__(self) -> None:
        self._lists: dict[int, tuple[tuple[str, int], int]] = {}  # by level: its look, and its last number

    def next(self, level: int, scheme: str, start: int) -> str:
        look, last = self._lists.get(level, (None, 0))
        value = last + 1 if look == (scheme, start) else min(max(start, 1), _MAX_START)
        self.interrupt(level)
        self._lists[level] = (scheme, start), value
        ending = next((form for name, form in _ENDINGS.items() if scheme.endswith(name)), "{}")
        return ending.format(_numeral(scheme, value))

    def interrupt(self, level: int) -> None:
        self._lists = {outer: each for outer, each in self._lists.items() if outer < level}


def _numeral(scheme: str, value: int) -> str:
    if scheme.startswith("alpha") and value <= 26 * 30:
        rounds, letter = divmod(value - 1, 26)
        return chr(ord("a" if "Lc" in scheme else "A") + letter) * (rounds + 1)
    if scheme.startswith("roman") and value < 4000:
        roman = ""
        for letters, worth in _ROMAN.items():
            times, value = divmod(value, worth)
            roman += letters * times
        return roman.lower() if "Lc" in scheme else roman
    if scheme.startswith("circleNum"):
        return _CIRCLED[value - 1] if value <= len(_CIRCLED) else f"({value})"
    if scheme.startswith(("ea1Chs", "ea1Cht")) and 10 <= value < 100:
        tens, ones = divmod(value, 10)
        return f"{_KANJI[tens] if tens > 1 else ''}十{_KANJI[ones] if ones else ''}"
    if scheme.startswith("ea1"):
        return "".join(_KANJI[int(digit)] for digit in str(value))
    if scheme.startswith("arabicDb"):
        return "".join(chr(ord("\N{FULLWIDTH DIGIT ZERO}") + int(digit)) for digit in str(value))
    return str(value)
