"""The numbers of an automatically numbered list (ECMA-376, part 1, 20.1.10.61)."""

from roost.tools.documents.formats.shared import list_numbers

_MAX_START = 32767
_ENDINGS = {
    "ParenBoth": "({})",
    "ParenR": "{})",
    "DbPeriod": "{}\N{FULLWIDTH FULL STOP}",
    "Period": "{}.",
    "Minus": "{}-",
}
# By how a scheme's name begins, the name that Word has for the same numerals.
_NUMERALS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
    "arabicDb": "decimalFullWidth",
    "ea1Ch": "chineseCounting",
    "ea1Jpn": "ideographDigital",
}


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
        numerals = next((name for prefix, name in _NUMERALS.items() if scheme.startswith(prefix)), "decimal")
        return ending.format(list_numbers.written(value, numerals))

    def interrupt(self, level: int) -> None:
        self._lists = {outer: each for outer, each in self._lists.items() if outer < level}
