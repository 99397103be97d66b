"""Tells a file's kind from its first bytes and its name, without parsing it."""

import re
from typing import Literal

MAX_BYTES = 32 * 1024 * 1024

# A zip may be a Word, Excel or PowerPoint file. An OLE file may be one of their older kinds, or a mail.
Binary = Literal["image", "tiff", "pdf", "zip", "ole"]
Markup = Literal["html", "mail", "rtf"]  # text, of which a person sees something else than the source
Kind = Binary | Markup | Literal["text"]

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
    re.DOTALL,
)
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,1024}%PDF-")
_TAG = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]{0,1024}<")
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s{0,1024}<(!doctype html|html)", re.IGNORECASE)
_MIME = re.compile(rb"^MIME-Version:", re.IGNORECASE | re.MULTILINE)
_OFFICE_SUFFIXES = ("xls", "doc")  # many programs export HTML or MIME under these


def binary_kind(data: bytes) -> Binary | None:
    if _IMAGE.match(data):
        return "image"
    if data.startswith((b"II*\0", b"MM\0*")):
        return "tiff"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return "ole"
    return "pdf" if _PDF.match(data) else None


def kind_of(name: str, data: bytes) -> Kind:
    """The content decides first, since names can be wrong: an exported `.xls` is often a CSV."""
    if binary := binary_kind(data):
        return binary
    _, dot, suffix = name.rpartition("/")[2].lower().rpartition(".")
    if suffix == "pdf" and b"%PDF-" in data[:1024]:  # viewers skip what a faulty server put before it
        return "pdf"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if suffix in ("html", "htm", "xhtml") or (not dot and _PAGE.match(data)):
        return "html"
    if suffix in _OFFICE_SUFFIXES and _TAG.match(data):
        return "html"
    if suffix in ("mbox", "mbx") or data.startswith(b"\x78\x9f\x3e\x22"):  # the latter is winmail.dat
        return "mail"
    if suffix in ("eml", "mht", "mhtml") or (suffix in _OFFICE_SUFFIXES and _MIME.search(data[:1024])):
        return "mail"
    return "text"
