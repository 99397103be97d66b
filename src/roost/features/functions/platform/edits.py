"""Replaces text in a file, and leaves every other byte as it was."""

import re
from array import array
from bisect import bisect_left

from roost.tools.documents.kinds import MAX_BYTES
from roost.tools.documents.text import STEP, Decoded, decode, encode, with_plain_newlines
from roost.tools.failure import Failure

MAX_REPLACEMENTS = 100_000


def replaced(data: bytes, old: str, new: str, *, everywhere: bool) -> tuple[bytes, int]:
    """Returns the new bytes and the number of replacements. A line ending in `old` matches any kind."""
    file = decode(data, errors="surrogateescape")
    plain, old = with_plain_newlines(file.text), with_plain_newlines(old)
    count = plain.count(old)
    if not count:
        raise Failure(
            "old_text is not in the file. Read the file, and copy the text exactly, with its spaces."
        )
    if count > 1 and not everywhere:
        raise Failure(
            f"old_text is in the file {count} times. Add the text around one of them, or set replace_all."
        )
    if file.is_guess:
        _check_guess(file, new)
    ending = re.search(r"\r\n?|\n", file.text)
    inserted = encode(with_plain_newlines(new).replace("\n", ending[0] if ending else "\n"), file.encoding)
    if count > MAX_REPLACEMENTS or count * len(inserted) > MAX_BYTES:
        raise Failure(f"An edit may change at most {MAX_REPLACEMENTS:,} places, and add {MAX_BYTES:,} bytes.")

    # CP932 has two encodings of characters such as 髙, so the old bytes are copied, not encoded again.
    pairs = array("I", (found.start() - n for n, found in enumerate(re.finditer("\r\n", file.text))))
    character, byte = 0, len(file.mark)

    def advance(position: int) -> int:
        """Converts a position in `plain` to the same position in `data`."""
        nonlocal character, byte
        position += bisect_left(pairs, position)
        passed = file.text[character:position].encode(file.encoding, "surrogateescape")
        character, byte = position, byte + len(passed)
        if file.is_guess and byte and data[byte - 1] >= 0x80 and data[byte : byte + 1] >= b"@":
            raise _unsure(file, "old_text may start or end inside a character. Take in the whole word")
        return byte

    kept, start, position = [], 0, 0
    for _ in range(count):
        position = plain.index(old, position)
        kept.append(data[start : advance(position)])
        start = advance(position := position + len(old))
    edited = inserted.join([*kept, data[start:]])
    if file.is_guess:  # some encodings, such as EUC-JP, spell a character in ways of different lengths
        result = decode(edited, file.encoding, errors="surrogateescape").text
        if with_plain_newlines(result) != plain.replace(old, with_plain_newlines(new)):
            raise _unsure(file, "this edit would change other text in it")
    return edited, count


def _check_guess(file: Decoded, new: str) -> None:
    """Allows only the edits that leave the file sound even if the guess is wrong."""
    if file.encoding.startswith(("iso2022", "utf")):  # what a byte means depends on those before it
        raise _unsure(file, "it cannot be edited in place")
    present: set[str] = set()
    for at in range(0, len(file.text), STEP):
        present.update(file.text[at : at + STEP])
    if other := next((each for each in new if not each.isascii() and each not in present), None):
        raise _unsure(file, f"{other!r} might be saved wrongly")


def _unsure(file: Decoded, why: str) -> Failure:
    return Failure(
        f"The file seems to be in {file.encoding}, but that is a guess, and {why}. "
        "If it reads rightly, you can write it again whole, with that `encoding` or in UTF-8."
    )
