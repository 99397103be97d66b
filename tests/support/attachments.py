"""What the tests of attachments share."""

from io import BytesIO

from PIL import Image

from support.stored import blobs

ENABLED = {"type": "enabled"}


def download(session, file):
    """The raw response."""
    return session.client.get(f"{session.path}/attachments/{file['id']}")


def picture(size=(8, 8), format="PNG", color="red"):
    Image.new("RGB", size, color).save(encoded := BytesIO(), format)
    return encoded.getvalue()


def blobs_of(server, session):
    """The contents of the session's stored files, sorted."""
    return blobs(server, f"sessions/{session.id}")
