"""Finds the headers, body and attachments of a MIME message."""

import base64
import re
from email import errors, message_from_bytes
from email.message import Message as Entity
from email.parser import HeaderParser
from email.policy import Compat32

from roost.tools.documents.formats.mail import headers, layout, tnef
from roost.tools.documents.formats.mail.charsets import Decoder
from roost.tools.documents.formats.mail.layout import Attachment, Message

MISSING_END = "the end of the file, which is missing"
_SIGNED = "Digitally signed. The signature was not checked"
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_REPORTS = ("delivery-status", "disposition-notification", "feedback-report", "global-delivery-status")
_CONTENT_ID = re.compile(r"cid:([^\s\"'>)]+)", re.IGNORECASE)


class _RawHeaders(Compat32):
    """Gives a header on one line, with its bytes as they were."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return re.sub(r"[\r\n]+[ \t]*", " ", value).strip(" \t")


def parse(data: bytes) -> Entity:
    return message_from_bytes(data, policy=_RawHeaders())


def message(entity: Entity, decoder: Decoder) -> Message:
    reader = _Reader(entity, decoder)
    found = Message(reader.fields(entity))
    reader.add(entity, found)
    if is_cut_short(entity):
        found.add_unread("The message ends here, before its last part is complete.", MISSING_END)
    return found


def header_fields(source: str, decoder: Decoder) -> dict[str, str]:
    entity = HeaderParser(policy=_RawHeaders()).parsestr(source)
    return _Reader(entity, decoder).fields(entity)


def raw_header(entity: Entity, name: str) -> bytes:
    return ", ".join(dict.fromkeys(entity.get_all(name, []))).encode("utf_8", "surrogateescape")


def text_of(entity: Entity, decoder: Decoder) -> str:
    decode = decoder.html if entity.get_content_type() == "text/html" else decoder.text
    return decode(_content(entity), entity.get_content_charset(""))


def is_cut_short(entity: Entity) -> bool:
    return any(isinstance(each, errors.CloseBoundaryNotFoundDefect) for each in entity.defects)


class _Reader:
    def __init__(self, root: Entity, decoder: Decoder) -> None:
        self._decoder = decoder
        # A header with raw bytes is most likely in the charset of the body.
        self._charset = next(filter(None, root.get_charsets()), "")
        self._owns_winmail = bool(root.get("x-ms-tnef-correlator"))
        self._shown_ids: set[str] = set()

    def fields(self, entity: Entity) -> dict[str, str]:
        fields = {}
        for name in (*layout.HEADERS, "Resent-From", "Resent-To", "Newsgroups"):
            value = self._header(entity, name)
            if name == "Date":
                fields[name] = headers.date(value)
            else:
                fields[name] = (headers.words if name == "Subject" else headers.addresses)(
                    value, self._decoder
                )
        for name in ("Sender", "Reply-To"):
            if fields[name] == fields["From"]:
                del fields[name]
        if entity.get("importance", "").lower() == "high" or entity.get("x-priority", "")[:1] in ("1", "2"):
            fields["Importance"] = "High"
        if entity.get("x-unsent") == "1":
            fields["Status"] = "Draft, not sent"
        return fields

    def add(self, entity: Entity, into: Message) -> None:
        kind, name = entity.get_content_type(), self._file_name(entity)
        is_file = bool(name) or entity.get_content_disposition() == "attachment"
        match kind.split("/"):
            case ["multipart", "encrypted"]:
                _add_encrypted(into)
            case ["multipart", "alternative"] if entity.is_multipart():
                self._add_alternatives(_children(entity), into)
            case ["multipart", _] if entity.is_multipart():
                for child in _children(entity):
                    self.add(child, into)
            case ["message", subtype] if subtype in _REPORTS:
                blocks = ("\n".join(self._report_lines(block)) for block in _children(entity))
                into.add_text("[Report]\n" + "\n".join(blocks))
            case ["message", "rfc822" | "global" | "news" | "global-headers"] | [_, "rfc822-headers"]:
                into.attachments.append(Attachment(name, message=message(_inner(entity), self._decoder)))
            case ["application", _] if name.lower().endswith(".eml"):
                into.attachments.append(Attachment(name, message=message(_inner(entity), self._decoder)))
            case ["application", _] if kind in _SIGNATURES:
                into.fields["Security"] = _SIGNED
            case ["application", "pkcs7-mime" | "x-pkcs7-mime"]:
                add_pkcs7(_content(entity), into, self._decoder)
            case ["text", "calendar"] | ["application", "ics"]:
                self._add_calendar(entity, name, into)
            case ["text", "html"] if not is_file or _is_named_body(entity, into):
                into.add_html(source := text_of(entity, self._decoder))
                self._shown_ids.update(_CONTENT_ID.findall(source))
            case ["text", "plain"] | ["multipart", _] if not is_file or _is_named_body(entity, into):
                into.add_text(_unflowed(entity, text_of(entity, self._decoder)))
            case ["text", "enriched" | "richtext" | "markdown"] if not is_file:
                into.add_text(text_of(entity, self._decoder))
            case _:
                self._add_file(entity, name, into)

    def _add_alternatives(self, alternatives: list[Entity], into: Message) -> None:
        """Mail programs show the HTML. The plain text beside it is often only a stub."""
        shown: Message | None = None
        others = Message()
        for entity in sorted(alternatives, key=lambda each: each.get_content_type() != "text/plain"):
            if entity.get_content_type() == "text/calendar":
                self.add(entity, others)
            elif entity.get_content_subtype() not in ("x-amp-html", "watch-html"):
                self.add(entity, candidate := Message(into.fields, attachments=into.attachments))
                shown = candidate if candidate.has_text or not shown else shown
        into.body += (shown.body if shown else []) + others.body
        into.attachments += others.attachments

    def _add_calendar(self, entity: Entity, name: str, into: Message) -> None:
        from roost.tools.documents.formats.mail import calendar

        events = calendar.events(text_of(entity, self._decoder))
        described = Message()
        described.add_text(events)
        if described.body and described.body[0] not in into.body:  # Google sends an invitation twice
            into.body += described.body
        if name or not events:
            self._add_file(entity, name, into)

    def _add_file(self, entity: Entity, name: str, into: Message) -> None:
        data = _content(entity)
        if data.startswith(tnef.SIGNATURE) and self._add_winmail(data, into):
            return
        is_inline = entity.get("content-id", "").strip("<>") in self._shown_ids
        size = None if entity.is_multipart() else len(data)
        into.attachments.append(Attachment(name or f"[{entity.get_content_type()}]", size, is_inline))

    def _add_winmail(self, data: bytes, into: Message) -> bool:
        """False if it is damaged."""
        from roost.tools.documents.formats.mail import mapi

        try:
            inner = mapi.message(tnef.item(data), self._decoder)
        except tnef.Damaged:
            return False
        if inner.has_text and into.has_text and not self._owns_winmail:  # it may be another mail's
            into.attachments.append(Attachment("winmail.dat", message=inner))
            return True
        if inner.has_text:  # the formatted form of the plain text that came before it
            into.body[:1] = inner.body
        into.attachments += inner.attachments
        into.fields |= {name: value for name, value in inner.fields.items() if name not in layout.HEADERS}
        return True

    def _header(self, entity: Entity, name: str) -> str:
        return self._decoder.text(raw_header(entity, name), self._charset, is_hint=True)

    def _file_name(self, entity: Entity) -> str:
        name = headers.parameter(self._header(entity, "content-disposition"), "filename", self._decoder)
        return name or headers.parameter(self._header(entity, "content-type"), "name", self._decoder)

    def _report_lines(self, block: Entity) -> list[str]:
        return layout.field_lines((name, self._header(block, name)) for name in dict.fromkeys(block.keys()))


def add_pkcs7(data: bytes, into: Message, decoder: Decoder) -> None:
    """S/MIME wraps a message in the same way to encrypt it, or only to sign it."""
    from asn1crypto.cms import ContentInfo

    try:
        wrapper = ContentInfo.load(data)
        if "enveloped" in wrapper["content_type"].native:
            return _add_encrypted(into)
        content = bytes(wrapper["content"]["encap_content_info"]["content"].native)
    except (ValueError, TypeError, KeyError):
        return into.add_unread("Its S/MIME content cannot be read.", "S/MIME contents")
    into.fields["Security"] = _SIGNED
    return add_content(content, into, decoder)


def add_content(data: bytes, into: Message, decoder: Decoder) -> None:
    """Adds the body and attachments of a MIME entity to a message that has its headers already."""
    entity = parse(data)
    _Reader(entity, decoder).add(entity, into)


def _add_encrypted(into: Message) -> None:
    why = "This message is encrypted, and only its recipient's key opens it. Ask for a decrypted copy."
    into.add_unread(why, "the encrypted body and any attachments in it")


def _is_named_body(entity: Entity, into: Message) -> bool:
    """Some programs give the body a file name."""
    return entity.get_content_disposition() == "inline" and not into.body


def _children(entity: Entity) -> list[Entity]:
    payload = entity.get_payload()
    return [each for each in payload if isinstance(each, Entity)] if isinstance(payload, list) else []


def _content(entity: Entity) -> bytes:
    data = entity.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _inner(entity: Entity) -> Entity:
    if not entity.is_multipart():
        return parse(_content(entity))
    inner = _children(entity)[0]
    # The standard forbids base64 here, so the parser has taken it for a message without headers.
    if entity.get("content-transfer-encoding", "").lower() == "base64" and not inner.keys():
        digits = re.sub(rb"[^A-Za-z0-9+/]", b"", _content(inner))
        return parse(base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + b"=="))
    return inner


def _unflowed(entity: Entity, text: str) -> str:
    """With format=flowed, a line that ends in a space goes on in the next one (RFC 3676)."""
    if str(entity.get_param("format")).lower() != "flowed":
        return text
    deletes_space = str(entity.get_param("delsp")).lower() == "yes"
    out, open_depth = [], None
    for line in re.split(r"\r?\n", text):
        depth = len(line) - len(line := line.lstrip(">"))
        line = line.removeprefix(" ")
        if depth != open_depth or line == "-- ":
            out.append("\n" + ">" * depth + (" " if depth and line else ""))
        flows = line.endswith(" ") and line != "-- "
        out.append(line[:-1] if flows and deletes_space else line)
        open_depth = depth if flows else None
    return "".join(out)
