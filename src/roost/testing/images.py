"""What an image in a request really is."""

import base64
import io
from dataclasses import dataclass

MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


@dataclass(frozen=True, slots=True)
class Picture:
    media_type: str
    longest_side: int


def inspect(encoded: str) -> Picture | None:
    """None unless `encoded` is the base64 of an image of a type that providers take."""
    from PIL import Image

    try:
        data = base64.b64decode(encoded, validate=True)
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "GIF", "WEBP"]) as image:
            # Pillow calls a camera's JPEG with a second frame "MPO".
            kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
            return Picture(f"image/{kind}", max(image.size))
    except (ValueError, OSError, Image.DecompressionBombError):
        return None
