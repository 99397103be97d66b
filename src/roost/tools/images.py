"""Makes an image acceptable to every provider. A refused one would stay in the history for good."""

import zlib
from io import BytesIO

from roost.protocol.messages import ImageType
from roost.tools.source import Failure

MAX_EDGE = 2000  # Anthropic's limit once a request holds more than 20 images
MAX_BYTES = 1024 * 1024  # far below any limit for one image, since every request carries them all
MAX_PIXELS = 50_000_000  # decoding takes four bytes for each

_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF")


def media_type(data: bytes) -> ImageType:
    """The type of an image that `fit` returned."""
    if data.startswith(b"\x89PNG"):
        return "image/png"
    if data.startswith(b"GIF8"):
        return "image/gif"
    return "image/webp" if data.startswith(b"RIFF") else "image/jpeg"


def fit(data: bytes) -> bytes:
    """The same bytes if they will do, else a smaller still picture. Slow; raises Failure."""
    from PIL import Image

    try:
        return _fit(_without_damaged_extras(data) if media_type(data) == "image/png" else data)
    except Image.DecompressionBombError:
        raise Failure("It has too many pixels.") from None
    except Failure:
        raise
    except Exception:  # Pillow's decoders raise many kinds of error on damaged input
        raise Failure("It is damaged, or is not a PNG, JPEG, GIF, WebP, BMP or TIFF image.") from None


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
    from PIL import Image, ImageOps

    with Image.open(BytesIO(data), formats=_ACCEPTED + _CONVERTED) as image:
        small = max(image.size) <= MAX_EDGE and len(data) <= MAX_BYTES
        image.draft(None, (MAX_EDGE, MAX_EDGE))  # a JPEG can be decoded at a fraction of its size
        if image.width * image.height > MAX_PIXELS:
            raise Failure("It has too many pixels.")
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
