"""Decodes and shrinks an image. Run as a program, it does so from standard input to standard output."""

import sys
import zlib
from io import BytesIO

from PIL import Image, ImageOps

MAX_EDGE = 2000  # Anthropic's limit once a request holds more than 20 images
MAX_BYTES = 1024 * 1024  # far below any limit for one image, since every request carries them all
MAX_PIXELS = 50_000_000  # decoding takes four bytes for each

_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF")

UNFIT = 3  # the exit status with which the output is the reason


class Unfit(Exception):
    pass


def is_quick(data: bytes) -> bool:
    """Whether `fit` only has to check a small image, in little time and memory."""
    if len(data) > MAX_BYTES:
        return False
    try:
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF")) as image:
            return max(image.size) <= MAX_EDGE
    except Exception:  # Pillow raises many kinds of error on damaged input
        return False


def fit(data: bytes) -> bytes:
    try:
        return _fit(_without_damaged_extras(data) if data.startswith(b"\x89PNG") else data)
    except Image.DecompressionBombError:
        raise Unfit("It has too many pixels.") from None
    except Unfit:
        raise
    except Exception:
        raise Unfit("It is damaged, or is not a PNG, JPEG, GIF, WebP, BMP or TIFF image.") from None


def _without_damaged_extras(png: bytes) -> bytes:
    """Viewers skip an optional chunk whose checksum is wrong, but strict decoders refuse the whole file."""
    kept, start = bytearray(png[:8]), 8
    while start < len(png):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        chunk = png[start:end]
        optional = chunk[4:5].islower()
        if not optional or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept += chunk
        start = end
    return bytes(kept)


def _fit(data: bytes) -> bytes:
    with Image.open(BytesIO(data), formats=_ACCEPTED + _CONVERTED) as image:
        small = max(image.size) <= MAX_EDGE and len(data) <= MAX_BYTES
        image.draft(None, (MAX_EDGE, MAX_EDGE))  # a JPEG can be decoded at a fraction of its size
        if image.width * image.height > MAX_PIXELS:
            raise Unfit("It has too many pixels.")
        image.load()
        plain = image.format in _ACCEPTED and image.mode != "CMYK"
        if small and plain and not getattr(image, "is_animated", False):
            return data
        lossless = image.format != "JPEG"
        mode = "RGBA" if image.has_transparency_data else "RGB"
        picture = image if image.mode == mode else image.convert(mode)
        picture.thumbnail((MAX_EDGE, MAX_EDGE))
        picture = ImageOps.exif_transpose(picture)

    if lossless:
        picture.save(encoded := BytesIO(), "PNG", icc_profile=None)
        if encoded.tell() <= MAX_BYTES:
            return encoded.getvalue()
    opaque = Image.new("RGB", picture.size, "white")
    opaque.paste(picture, mask=picture if mode == "RGBA" else None)
    while True:
        opaque.save(encoded := BytesIO(), "JPEG", quality=85)
        if encoded.tell() <= MAX_BYTES:
            return encoded.getvalue()
        edge = max(opaque.size) * 3 // 4
        opaque.thumbnail((edge, edge))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(fit(sys.stdin.buffer.read()))
    except Unfit as why:
        sys.stdout.write(str(why))
        sys.exit(UNFIT)
