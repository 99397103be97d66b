"""What a text is indexed under, in the same way for every database."""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from uuid import UUID

from roost.db.pacing import paced

MAX_WORD_CHARS = 64
PIECE_CHARS = 256
MOST_MARKS = 30
SORTED_AT_ONCE = 4096

# Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana, Han and Hangul's syllables.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
# Searching past a long stretch of signs would be one long call, with the GIL held.
# ASCII's signs come first, since a plain class is ten times as fast as the lookahead.
_RUN_OR_SIGNS = re.compile(
    f"[\\x00-/:-@\\[-`{{-\\x7f]{{1,4096}}|{_RUN.pattern}|(?:(?![{_UNSPACED}])[\\W_]){{1,4096}}"
)


def folded(text: str) -> str:
    """The same for either case, and for full-width and half-width forms."""
    return text.lower() if text.isascii() else "".join(map(_folded, paced(pieces(text))))


def pieces(text: str) -> Iterator[str]:
    """Normalizing takes time in the square of a run of marks. A piece ends with its last letter's marks."""
    start = 0
    while start < len(text):
        end = start + PIECE_CHARS
        while end < min(len(text), start + PIECE_CHARS + MOST_MARKS) and _is_mark(text[end]):
            end += 1
        yield text[start:end]
        start = end


def _folded(piece: str) -> str:
    return unicodedata.normalize("NFKC", piece).casefold()


def _is_mark(character: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0


def of_text(text: str) -> list[str]:
    """Words, and where there are no spaces, each character and each pair. Sorted, and each once.

    It goes in small steps, since one `findall` or `sorted` of a long text would hold the GIL throughout.
    """
    distinct = set(paced(_each(folded(text))))
    distinct.discard("")
    found = iter(distinct)
    batches = iter(lambda: sorted(islice(found, SORTED_AT_ONCE)), [])
    return list(paced(heapq.merge(*paced(batches))))


def _each(text: str) -> Iterator[str]:
    for run in _RUN_OR_SIGNS.finditer(text):
        unspaced, word = run.groups()
        if word:
            yield word[:MAX_WORD_CHARS]
        elif unspaced:
            yield from unspaced
            yield from _pairs(unspaced)
        else:
            yield ""  # no term, but a step at which the caller can pause


def of_query(text: str) -> set[str]:
    found: set[str] = set()
    for unspaced, word in _RUN.findall(folded(text)):
        found.update([word[:MAX_WORD_CHARS]] if word else list(_pairs(unspaced)) or [unspaced])
    return found


def of_workspace(workspace_id: UUID) -> str:
    """No text has it, since it begins with a sign."""
    return f"§{workspace_id.hex}"


def _pairs(run: str) -> Iterator[str]:
    return (run[at : at + 2] for at in range(len(run) - 1))
