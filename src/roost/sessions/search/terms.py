"""What a text is indexed under, in the same way for every database."""

import re
import unicodedata
from collections.abc import Iterator
from uuid import UUID

MAX_WORD_CHARS = 64
PIECE_CHARS = 256
MOST_MARKS = 30

# Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana, Han and Hangul's syllables.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")


def folded(text: str) -> str:
    """The same for either case, and for full-width and half-width forms."""
    return text.lower() if text.isascii() else "".join(map(_folded, pieces(text)))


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


def of_text(text: str) -> set[str]:
    """Words, and where there are no spaces, each character and each pair."""
    found: set[str] = set()
    for unspaced, word in _RUN.findall(folded(text)):
        found.update([word[:MAX_WORD_CHARS]] if word else (*unspaced, *_pairs(unspaced)))
    return found


def of_query(text: str) -> set[str]:
    found: set[str] = set()
    for unspaced, word in _RUN.findall(folded(text)):
        found.update([word[:MAX_WORD_CHARS]] if word else _pairs(unspaced) or [unspaced])
    return found


def of_workspace(workspace_id: UUID) -> str:
    """No text has it, since it begins with a sign."""
    return f"§{workspace_id.hex}"


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
