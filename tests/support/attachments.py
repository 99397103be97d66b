"""What the tests of attachments share."""

from contextlib import suppress
from io import BytesIO

from PIL import Image

ENABLED = {"type": "enabled"}


def download(session, file):
    """The raw response."""
    return session.client.get(f"{session.path}/attachments/{file['id']}")


def picture(size=(8, 8), format="PNG", color="red"):
    Image.new("RGB", size, color).save(encoded := BytesIO(), format)
    return encoded.getvalue()


def blobs_of(server, session):
    """The contents of the session's files on the server's disk, sorted."""
    while True:
        with suppress(FileNotFoundError):  # the sweep is at work
            paths = (server.data / "blobs/sessions" / session.id).rglob("*")
            return sorted(path.read_bytes() for path in paths if path.is_file())
