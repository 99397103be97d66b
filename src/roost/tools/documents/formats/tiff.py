"""Reads a TIFF file, such as a fax. Each of its pages is a scan."""

from collections.abc import Iterator
from io import BytesIO

from PIL import Image

from roost.tools import image_fitting
from roost.tools.documents.document import File, LeftOut, Locator, Part, Piece, Unreadable


def read(file: File) -> Iterator[Piece]:
    frames, is_whole = image_fitting.tiff_pages(_open(file.data))
    for number in range(1, len(frames) + 1):
        text = f"[Page {number} of {len(frames)}]\n[This page is a scan or a picture.]"
        yield Part(Locator("page", str(number)), text, is_scan=True)
    if not is_whole:
        yield LeftOut(f"any pages after page {len(frames)}, which cannot be read")


def render(data: bytes, page: int) -> bytes:
    image = _open(data)
    frames, _ = image_fitting.tiff_pages(image)
    if not 1 <= page <= len(frames):
        raise Unreadable(f"It has no page {page}. Its last is page {len(frames)}.")
    image.seek(frames[page - 1])
    try:
        return image_fitting.encode(image_fitting.as_seen(image))
    except image_fitting.Unfit as why:
        raise Unreadable(str(why)) from None
    except OSError:
        raise Unreadable(f"Page {page} is damaged.") from None


def _open(data: bytes) -> Image.Image:
    try:
        return Image.open(BytesIO(data), formats=["TIFF"])
    except Image.DecompressionBombError:
        raise Unreadable("It has too many pixels.") from None
    except OSError:
        raise Unreadable("It is damaged, or is a kind of TIFF that Roost does not read.") from None
