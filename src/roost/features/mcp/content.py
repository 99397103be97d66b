"""Reads a server's tools and results item by item, so that one malformed item does not spoil the rest."""

import base64
from collections.abc import Iterator
from email.message import Message
from functools import lru_cache
from typing import Any

from pydantic_core import from_json, to_json

from roost.protocol.base import JsonObject
from roost.security.redaction import Redactor
from roost.tools.documents import text as text_files
from roost.tools.documents.document import File, Unreadable
from roost.tools.documents.showing import Viewer
from roost.tools.source import MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, MAX_SCHEMA_BYTES, Offer

MAX_FILES = 8
_MAX_SHARED_OFFER_BYTES = 8192
_SUFFIXES = {"text/html": "html", "application/xhtml+xml": "html", "message/rfc822": "eml", "text/rtf": "rtf"}

Piece = str | bytes | File  # text, an image, or a document that is still to be read


def read_tool(entry: Any) -> Offer | None:
    match entry:
        case {"name": str(name)}:
            description = entry.get("description") or entry.get("title")
            schema = entry.get("inputSchema")
            schema_json = to_json({} if schema is None else schema, inf_nan_mode="null")
            # Offers stay in memory, so they are cut. One character over a limit is enough for the broker to
            # see that the limit was passed.
            offer = Offer(
                name[: MAX_NAME_CHARS + 1],
                description[: MAX_DESCRIPTION_CHARS + 1] if isinstance(description, str) else "",
                schema_json[: MAX_SCHEMA_BYTES + 1],
            )
            return (
                _shared(offer)
                if len(offer.schema) + len(offer.description) <= _MAX_SHARED_OFFER_BYTES
                else offer
            )
    return None


def is_for_model(entry: Any) -> bool:
    """False for a tool that only the server's own user interface (an MCP App) may call."""
    match entry:
        case {"_meta": {"ui": {"visibility": list(audiences)}}}:
            return "model" in audiences
        case {"_meta": {"ui": {"visibility": str(audience)}}}:
            return audience == "model"
    return True


@lru_cache(maxsize=2048)
def _shared(offer: Offer) -> Offer:
    """Returns an equal offer from the cache, so that thousands of sessions hold one copy of a tool."""
    return offer


def read_result(result: JsonObject, redactor: Redactor) -> list[Piece]:
    content = result.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    pieces = [piece for block in blocks for piece in _pieces(block, redactor)]
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, pieces):
        pieces.append(to_json(structured).decode())
    return pieces


def has_files(result: JsonObject) -> bool:
    """Whether `read_result` may have much to decode."""
    content = result.get("content")
    return isinstance(content, list) and any(
        isinstance(each, dict) and "resource" in each for each in content
    )


async def with_files_read(pieces: list[Piece], viewer: Viewer) -> list[str | bytes]:
    read: list[str | bytes] = []
    files = 0
    for piece in pieces:
        if not isinstance(piece, File):
            read.append(piece)
        elif (files := files + 1) <= MAX_FILES:
            read += await viewer.whole(piece)
        else:
            read.append(f"[It was left out. Only {MAX_FILES} documents of one result are read.]")
    return read


def _pieces(block: Any, redactor: Redactor) -> Iterator[Piece]:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            yield text
        case {"type": "image", "data": str(data)}:
            yield _decoded(data)
        case {"type": "audio"}:
            yield f"[Audio ({block.get('mimeType')}) was left out. The model cannot be given sound.]"
        case {"type": "resource_link", "uri": str(uri)}:
            about = (block.get(key) for key in ("name", "mimeType", "description"))
            yield " | ".join([f"Link to a resource: {uri}", *(str(each) for each in about if each)])
        case {"type": "resource", "resource": {"text": str(text)} as resource}:
            yield f"Resource {resource.get('uri')}:\n{text}"
        case {"type": "resource", "resource": {"blob": str(blob)} as resource}:
            yield from _file(str(resource.get("uri")), str(resource.get("mimeType") or ""), _decoded(blob))
        case _:
            yield f"[Content of an unknown kind: {redactor.text(to_json(block).decode())[:1000]}]"


def _file(uri: str, media_type: str, data: bytes) -> Iterator[Piece]:
    (header := Message())["content-type"] = media_type
    kind, charset = header.get_content_type() if media_type else "", header.get_content_charset()
    yield f"Resource {uri}:"
    if kind.startswith("image/") and not kind.endswith(("xml", "tiff")):
        yield data
    elif kind in _SUFFIXES:
        yield File(f"resource.{_SUFFIXES[kind]}", data, charset, uri)
    elif kind.startswith("text/") or kind.endswith(("json", "xml", "yaml")):
        yield _text(data, charset)
    else:
        yield File(uri, data)


def _text(data: bytes, charset: str | None) -> str:
    """The header's charset may be wrong, and the tool cannot be asked again."""
    try:
        content, notes = text_files.read(File("", data, text_files.fitting(data, charset)), "replace")
    except Unreadable as why:
        return f"[It was left out, since it cannot be read. {why}]"
    return "".join(f"[{note.text}]\n" for note in notes) + content


def _decoded(data: str) -> bytes:
    try:
        return base64.urlsafe_b64decode(data.rpartition(",")[2] + "==")  # some servers send a data: URL
    except ValueError:
        return b""


def _repeats(structured: Any, pieces: list[Piece]) -> bool:
    """Whether the text already holds the structured content.

    Servers are asked to send both, and the model need not read it twice.
    """
    texts = [piece for piece in pieces if isinstance(piece, str)]
    forms = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        forms += structured.values()  # SDKs wrap a bare value as {"result": value}
    if any(form in texts or form == texts for form in forms):
        return True
    values = [_parsed(text) for text in texts]
    return any(form in values or form == values for form in forms)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text
