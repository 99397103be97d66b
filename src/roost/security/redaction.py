"""Finds secrets in what a tool returns, in the spellings that programs commonly give them."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from urllib.parse import quote

MARK = "[redacted]"
MIN_CHARS = 3  # a shorter value, such as a version in a header, is in any text and too easily guessed
LONG_CHARS = 8  # a shorter value is also part of ordinary words, so it is found only as a whole word

_WORD = re.compile(r"[A-Za-z0-9]+")
_STEP = re.compile(r"([^A-Za-z0-9]*+)([A-Za-z0-9]{1,8})")
_LETTER = re.compile(r"([^A-Za-z0-9]*+)([A-Za-z0-9])")
_MIN_WORD_CHARS = 6
_CLUE_CHARS = 16
_OPENING_CHARS = 24
_MAX_GROWTH = 10  # how many times longer than a secret its spelling is taken to be, at most
# Encoders agree on letters and digits, and each has its own way with the rest.
_PUNCTUATION = (
    r"(?:%(?:25){0,3}?[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[tn]|&#?[A-Za-z0-9]{2,6};|<br>|[^A-Za-z0-9])"
)
_LINE_BREAK = r"(?:\r?\n|<br>|(?:\\r)?\\n)?"
_NOT_SECRETS = ("true", "false", "null")
_PROSE_KEYS = ("description", "title", "default", "examples", "message", "prompt", "header")
# The last character of an escape, as in %20 or \n, is no part of the word after it.
_WORD_BEGINS = re.compile(r"(?<![A-Za-z0-9_])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4})")
_WORD_CHARACTER = re.compile(r"[A-Za-z0-9_]")
_ENDS = r"(?:[%\\&][#A-Za-z0-9\\]{0,8}|\r)?\Z"  # the text ends, perhaps within an escape


@dataclass(frozen=True, slots=True, repr=False)
class _Spelling:
    text: str
    clues: tuple[str, ...]  # if a text has none of these, the slow pattern cannot match

    @classmethod
    def of(cls, text: str) -> "_Spelling":
        words = _WORD.findall(text)
        if sum(map(len, words)) < _MIN_WORD_CHARS:
            return cls(text, ())
        # Two neighbours, since a line break may fall in one of them.
        longest = max(words, key=len)
        size = min((len(longest) + 1) // 2, _CLUE_CHARS)
        return cls(text, (longest[:size], longest[size : 2 * size] or longest))

    def removed_from(self, text: str) -> str:
        text = text.replace(self.text, MARK)
        if not any(clue in text for clue in self.clues):
            return text
        return _marked(text, self._encoded_spans(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self.text in text:
            yield from (found.span() for found in re.finditer(re.escape(self.text), text))
        if any(clue in text for clue in self.clues):
            yield from self._encoded_spans(text)

    def unfinished_in(self, text: str) -> int:
        """Where the secret may start and run past the end of `text`. If nowhere, the length of `text`."""
        start = max(len(text) - _MAX_GROWTH * len(self.text), 0)
        last = text.rfind(self.text, start)
        verbatim = _occurrences(text, self.text[0], last + len(self.text) if last >= 0 else start)
        opening = self.text[:_OPENING_CHARS]
        found = [at for at in verbatim if opening.startswith(text[at : at + _OPENING_CHARS])]
        if self.clues:
            (_, first), *rest = islice(
                (each.groups() for each in _LETTER.finditer(self.text)), _OPENING_CHARS
            )
            steps = [_step(len(gap), letter) for gap, letter in rest]
            start = max([start, *(end for _, end in self.spans(text))])
            found += (at for at in _occurrences(text, first, start) if _follow(steps, text, at + 1))
        return min(found, default=len(text))

    def _encoded_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Matches a few characters at a time, and never goes back over a match, so the time is linear."""
        head, *rest = self._stretches()
        search, end = re.compile(head).search, 0
        while found := search(text, end):
            end = found.end()
            for stretch in rest:
                if not (more := re.compile(stretch).match(text, end)):
                    break
                end = more.end()
            else:
                yield found.start(), end

    def _stretches(self) -> list[str]:
        steps: list[str] = []
        for gap, letters in _STEP.findall(self.text):
            word = _LINE_BREAK.join(letters)
            if not steps:
                steps.append(word)
            elif gap:
                steps.append(f"(?>{_PUNCTUATION}{{1,{8 * len(gap)}}}?{word})")
            else:
                steps.append(_LINE_BREAK + word)
        return ["".join(steps[start : start + 4]) for start in range(0, len(steps), 4)]


@dataclass(frozen=True, slots=True, repr=False)
class _WholeWord:
    """A spelling of a short secret. Only ASCII continues a word, since Japanese has no spaces."""

    text: str

    def removed_from(self, text: str) -> str:
        return _marked(text, self.spans(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        ends_in_word, start = _WORD_CHARACTER.match(self.text[-1]), 0
        while (start := text.find(self.text, start)) >= 0:
            end = start + len(self.text)
            if self._may_begin(text, start) and not (ends_in_word and _WORD_CHARACTER.match(text, end)):
                yield start, end
                start = end
            else:
                start += 1

    def unfinished_in(self, text: str) -> int:
        """The whole secret at the very end counts too, since the next text may continue the word."""
        starts = range(max(len(text) - len(self.text), 0), len(text))
        found = (at for at in starts if self.text.startswith(text[at:]) and self._may_begin(text, at))
        return next(found, len(text))

    def _may_begin(self, text: str, at: int) -> bool:
        return not _WORD_CHARACTER.match(self.text) or bool(_WORD_BEGINS.match(text, at))


def _marked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return MARK.join([*kept, text[position:]])


def _occurrences(text: str, character: str, start: int) -> Iterator[int]:
    while (start := text.find(character, start) + 1) > 0:
        yield start - 1


@lru_cache(maxsize=1024)
def _step(gap: int, letter: str) -> re.Pattern[str]:
    """Reaches the next letter, or the end of a text. Secrets share these, since compiling is slow."""
    between = f"{_PUNCTUATION}{{0,{8 * gap}}}?" if gap else _LINE_BREAK
    return re.compile(f"{between}(?:{letter}|{_ENDS})")


def _follow(steps: Iterable[re.Pattern[str]], text: str, position: int) -> bool:
    for step in steps:
        if not (found := step.match(text, position)):
            return False
        position = found.end()
    return True


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = frozenset(
            secret for secret in secrets if len(secret) >= MIN_CHARS and secret.lower() not in _NOT_SECRETS
        )
        # How far from a cut in a text a part of a secret may lie.
        self.reach = _MAX_GROWTH * max(map(len, self._secrets), default=0)

    @cached_property
    def _spellings(self) -> list[_Spelling | _WholeWord]:
        long = {each for secret in self._secrets if len(secret) >= LONG_CHARS for each in _spellings(secret)}
        short = {each for secret in self._secrets if len(secret) < LONG_CHARS for each in _as_words(secret)}
        found: list[_Spelling | _WholeWord] = [*map(_Spelling.of, long), *map(_WholeWord, short)]
        # Longest first, so that a secret which contains another goes whole.
        return sorted(found, key=lambda each: (-len(each.text), each.text))

    @cached_property
    def long_only(self) -> "Redactor":
        """For binary data and for keywords, where a short secret would turn up by chance."""
        long = {secret for secret in self._secrets if len(secret) >= LONG_CHARS}
        return self if long == self._secrets else Redactor(long)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def including(self, secrets: Iterable[str]) -> "Redactor":
        wanted = self._secrets.union(secrets)
        return self if wanted == self._secrets else Redactor(wanted)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = spelling.removed_from(text)
        return text

    def settled(self, text: str) -> tuple[str, str]:
        """Splits an unfinished text: its start, redacted, and the rest, which may begin a secret."""
        cut = min((each.unfinished_in(text) for each in self._spellings), default=len(text))
        for begins, ends in sorted((at for each in self._spellings for at in each.spans(text)), reverse=True):
            if begins < cut < ends:  # the end of one secret looks like the start of another
                cut = begins
        return self.text(text[:cut]), text[cut:]

    def finds(self, text: str) -> bool:
        return self.text(text) != text

    def json(self, value: Any) -> Any:
        """Keeps the shape of a JSON value, which redacting its text might break."""
        return self._walk(value) if self and self.finds(json.dumps(value)) else value

    def definition(self, value: Any) -> Any:
        """`json`, for a tool or a form. A short secret such as "text" must not change a keyword or a name."""
        value = self.long_only.json(value)
        return value if self.long_only is self else self._walk_prose(value)

    def _walk_prose(self, value: Any, is_prose: bool = False) -> Any:
        match value:
            case str() if is_prose:
                return self.text(value)
            case list():
                return [self._walk_prose(each, is_prose) for each in value]
            case dict():
                return {key: self._walk_prose(each, key in _PROSE_KEYS) for key, each in value.items()}
        return value

    def _walk(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list():
                return [self._walk(each) for each in value]
            case dict():
                return {self.long_only.text(key): self._walk(each) for key, each in value.items()}
        return MARK if value is not None and self.finds(str(value)) else value


def _as_words(secret: str) -> set[str]:
    escaped = (json.dumps(secret)[1:-1], quote(secret, safe=""), html.escape(secret))
    return {secret, *escaped, base64.b64encode(secret.encode()).decode().rstrip("=")}


def _spellings(secret: str) -> Iterator[str]:
    yield secret
    if not _Spelling.of(secret).clues:
        yield from (json.dumps(secret)[1:-1], quote(secret, safe=""))
    data = secret.encode()
    # Inside a longer text it begins at any of three offsets. The characters at its edges mix in that text.
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + data).decode()
        yield encoded[(8 * offset + 5) // 6 : 8 * (offset + len(data)) // 6]
