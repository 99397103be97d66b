"""A file's media type, from its name."""

from functools import cache
from mimetypes import MimeTypes

_OFFICE = "application/vnd.openxmlformats-officedocument"
# Those that Python's table lacks, or gives differently from one release to the next.
_PINNED = {
    ".7z": "application/x-7z-compressed",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".gz": "application/gzip",
    ".heic": "image/heic",
    ".heif": "image/heif",
    ".hif": "image/heif",
    ".jfif": "image/jpeg",
    ".js": "text/javascript",
    ".log": "text/plain",
    ".md": "text/markdown",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".tgz": "application/gzip",
    ".webp": "image/webp",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


def media_type_of(name: str) -> str:
    _, dot, extension = name.lower().rpartition(".")
    return _table().get(dot + extension, "application/octet-stream")


@cache
def _table() -> dict[str, str]:
    """Unlike the module's functions, a `MimeTypes` ignores the machine's own lists."""
    return MimeTypes().types_map[True] | _PINNED
