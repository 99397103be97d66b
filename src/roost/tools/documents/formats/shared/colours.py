"""The colours that carry meaning in a text: red, and the fill of a table's empty cell, as in a schedule."""

WHITE = b"\xff\xff\xff"


def rgb(code: str) -> bytes:
    """Red, green and blue, from #RRGGBB or AARRGGBB. Nothing for a word such as "transparent"."""
    try:
        return bytes.fromhex(code[-6:]) if len(code) >= 6 else b""
    except ValueError:
        return b""


def is_red(colour: bytes) -> bool:
    return len(colour) == 3 and colour[0] >= 0xC0 and max(colour[1:]) <= 0x40


def fill(colour: bytes) -> str:
    """The words for it, or nothing if it is the paper's."""
    return "" if colour in (b"", WHITE) else f"Fill #{colour.hex().upper()}"


def empty_cell(colour: bytes) -> str:
    return (words := fill(colour)) and f"[{words}]"
