"""Makes an image acceptable to every provider. A refused one would stay in the history for ever."""

import subprocess

from roost.protocol.messages import ImageType
from roost.tools import child_process
from roost.tools.failure import Failure

MAX_SECS = 30


def media_type(data: bytes) -> ImageType:
    """The type of an image that `fit` returned."""
    if data.startswith(b"\x89PNG"):
        return "image/png"
    if data.startswith(b"GIF8"):
        return "image/gif"
    return "image/webp" if data.startswith(b"RIFF") else "image/jpeg"


def fit(data: bytes) -> bytes:
    """The same bytes if they are acceptable, or a smaller, upright, still image. Slow; raises Failure."""
    from roost.tools import image_fitting  # imported late, because Pillow is slow to load

    if image_fitting.is_quick(data):
        try:
            return image_fitting.fit(data)
        except image_fitting.Unfit as why:
            raise Failure(str(why)) from None
    # A large image takes hundreds of megabytes, and some of Pillow's decoders hold the GIL.
    try:
        child = subprocess.run(
            child_process.command(image_fitting),
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_process.environment(),
            timeout=MAX_SECS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"It takes longer than {MAX_SECS} seconds to read.") from None
    if child.returncode == image_fitting.UNFIT:
        raise Failure(child.stdout.decode())
    if child.returncode:
        raise Failure("It is damaged, or needs more memory than the server has.")
    return child.stdout
