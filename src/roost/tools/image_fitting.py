"""Decodes, turns and shrinks an image. As a program, it reads standard input and writes standard output."""

import math
import struct
import sys
import warnings
import zlib
from io import BytesIO
from typing import cast

from PIL import ExifTags, Image

MAX_EDGE = 2000  # Anthropic's limit once a request holds more than 20 images
MAX_BYTES = 1024 * 1024  # far below any limit for one image, since every request carries them all
MAX_PIXELS = 50_000_000  # decoding takes four bytes for each

_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF")
_PHOTOS = ("JPEG", "MPO", "HEIF", "AVIF")
_DEEP = ("I", "F", "I;16", "I;16B", "I;16L")  # modes with more than eight bits of grey
_MAX_PAGES = 5000
_TRANSPOSITIONS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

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
        raise Unfit(
            "It is damaged, or is not a PNG, JPEG, GIF, WebP, HEIC, AVIF, BMP or TIFF image."
        ) from None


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
    with _open(data) as image:
        small = max(image.size) <= MAX_EDGE and len(data) <= MAX_BYTES
        plain = image.format in _ACCEPTED and image.mode not in ("CMYK", *_DEEP)
        caption, lossless = _caption(image), image.format not in _PHOTOS
        is_upright = _orientation(image) == 1  # providers ignore the tag
        picture = as_seen(image)
        if small and plain and is_upright and not caption and not _vanishes(picture):
            return data
        return encode(picture, lossless=lossless, caption=caption)


def _open(data: bytes) -> Image.Image:
    if data[4:8] != b"ftyp":
        return Image.open(BytesIO(data), formats=_ACCEPTED + _CONVERTED)
    from pi_heif import register_heif_opener

    register_heif_opener()
    return Image.open(BytesIO(data), formats=("AVIF", "HEIF"))


def _orientation(image: Image.Image) -> int:
    _check_pixels(image)  # a PNG is decoded to find its EXIF
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # viewers ignore damaged EXIF
        return 1
    return orientation if orientation in _TRANSPOSITIONS else 1


def _check_pixels(image: Image.Image) -> None:
    image.draft(None, (MAX_EDGE, MAX_EDGE))  # a JPEG can be decoded at a fraction of its size
    if image.width * image.height > MAX_PIXELS:
        raise Unfit("It has too many pixels.")


def _caption(image: Image.Image) -> str:
    """What the model must know if only one of the file's images is shown."""
    if image.format == "TIFF":
        frames, is_whole = tiff_pages(image)
        image.seek(frames[0])
        if not is_whole:
            return "This is only page 1. Read the file for the others."
        return f"This is only page 1 of {len(frames)}. Read the file for the others." if frames[1:] else ""
    if image.format == "MPO" or not getattr(
        image, "is_animated", False
    ):  # a camera's previews and depth maps
        return ""
    if image.format == "HEIF":
        return "This is only one of the images in the file."
    return "This is only the first frame of an animation."


def tiff_pages(image: Image.Image) -> tuple[list[int], bool]:
    """The frames that are pages rather than thumbnails, and whether the last was reached."""
    frames, is_whole = [], False
    with warnings.catch_warnings():  # a TIFF is opened only in a child process, which has one thread
        warnings.filterwarnings("error", "Truncated|Corrupt")  # Pillow would take that page for the last
        for frame in range(_MAX_PAGES):
            try:
                image.seek(frame)
                if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
                    frames.append(frame)
            except Exception as error:  # Pillow raises many kinds of error on damaged input
                is_whole = isinstance(error, EOFError)
                break
    return frames or [0], is_whole


def as_seen(image: Image.Image) -> Image.Image:
    """The current frame as a viewer shows it, in RGB or RGBA and no larger than the limit."""
    _check_pixels(image)
    x_dpi, y_dpi = map(float, image.info.get("dpi", (1, 1))) if image.format == "TIFF" else (1, 1)
    is_turned = image.format == "TIFF" and _orientation(image) > 4
    image.load()  # which turns a TIFF or HEIF image, and drops its tag
    orientation = _orientation(image)
    picture = _in_eight_bits(image) if image.mode in _DEEP else image
    if picture.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        picture = _in_srgb(picture, profile)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode:
        picture = picture.convert("L" if picture.mode in ("1", "L") and mode == "RGB" else mode)
    if x_dpi > 0 and y_dpi > 0 and 1.2 < x_dpi / y_dpi < 5:  # a fax's pixels are twice as high as wide
        stretch, (width, height) = x_dpi / y_dpi, picture.size
        size = (width * stretch, height) if is_turned else (width, height * stretch)
        scale = min(1, MAX_EDGE / max(size))
        picture = picture.resize((math.ceil(size[0] * scale), math.ceil(size[1] * scale)))
    picture.thumbnail((MAX_EDGE, MAX_EDGE))
    if orientation != 1:
        picture = picture.transpose(_TRANSPOSITIONS[orientation])
    return picture if picture.mode == mode else picture.convert(mode)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion makes every value above 255 white. Instruments seldom use the whole range."""
    values = image.convert("F" if image.mode == "F" else "I")
    low, high = cast("tuple[float, float]", values.getextrema())
    low = min(low, 0)
    if high == low or (image.mode != "F" and high > 4095 and low == 0):
        high = max(high, 65535)
    return values.point(lambda value: (value - low) * (255 / (high - low))).convert("L")


def _in_srgb(picture: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, BytesIO(profile), srgb, outputMode="RGB") or picture
    except ImageCms.PyCMSError:
        return picture


def _vanishes(picture: Image.Image) -> bool:
    """Whether its shapes are only in its transparency, which a provider may drop."""
    if picture.mode != "RGBA" or picture.getchannel("A").getcolors(1):
        return False
    return picture.convert("RGB").getcolors(1) is not None


def encode(picture: Image.Image, *, lossless: bool = True, caption: str = "") -> bytes:
    """A PNG or JPEG within the limits. A caption is drawn below it, so that the two stay together."""
    if _vanishes(picture):
        is_light = sum(cast("tuple[int, ...]", picture.getpixel((0, 0)))[:3]) > 600
        picture = _on(picture, "black" if is_light else "white")
    if caption:
        picture = _captioned(picture, caption)
    if lossless:
        picture.save(encoded := BytesIO(), "PNG", icc_profile=None)
        if encoded.tell() <= MAX_BYTES:
            return encoded.getvalue()
    opaque = _on(picture, "white")
    while True:
        opaque.save(encoded := BytesIO(), "JPEG", quality=85)
        if encoded.tell() <= MAX_BYTES:
            return encoded.getvalue()
        edge = max(opaque.size) * 3 // 4
        opaque.thumbnail((edge, edge))


def _on(picture: Image.Image, color: str) -> Image.Image:
    opaque = Image.new("RGB", picture.size, color)
    opaque.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return opaque


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    from PIL import ImageDraw, ImageFont

    size, caption = max(16, max(picture.size) // 70), f"[{caption}]"
    font = ImageFont.load_default(size)
    picture.thumbnail((MAX_EDGE, MAX_EDGE - 2 * size))
    width = min(max(picture.width, int(font.getlength(caption)) + size), MAX_EDGE)
    sheet = Image.new("RGB", (width, picture.height + 2 * size), "white")
    sheet.paste(_on(picture, "white"))
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((0, picture.height, *sheet.size), "black")
    draw.text((size // 2, picture.height + size // 3), caption, "white", font)
    return sheet


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(fit(sys.stdin.buffer.read()))
    except Unfit as why:
        sys.stdout.write(str(why))
        sys.exit(UNFIT)
