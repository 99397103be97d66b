"""A workbook that is only protected against changes is encrypted too, but opens with no password."""

from io import BytesIO

from msoffcrypto import OfficeFile

from roost.tools.documents.document import LOCKED, Unreadable

_DEFAULT_PASSWORD = "VelvetSweatshop"  # which the specification gives (MS-XLS, 2.2.10)


def decrypted(data: bytes) -> bytes:
    try:
        file = OfficeFile(BytesIO(data))
        file.load_key(password=_DEFAULT_PASSWORD)
        file.decrypt(plain := BytesIO())
    except MemoryError:
        raise
    except Exception:  # a wrong key, or a kind of encryption that the library does not know
        raise Unreadable(LOCKED) from None
    return plain.getvalue()
