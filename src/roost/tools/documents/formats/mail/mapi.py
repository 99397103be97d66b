"""Finds the headers, body and attachments among the properties of an Outlook item."""

from datetime import timedelta

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.mail import headers, layout, mime
from roost.tools.documents.formats.mail.charsets import Decoder
from roost.tools.documents.formats.mail.layout import Attachment, Message
from roost.tools.documents.formats.mail.properties import Item

_CLASS, _SUBJECT, _IMPORTANCE, _FLAGS, _INTERNET_HEADERS = 0x001A, 0x0037, 0x0017, 0x0E07, 0x007D
_SENT, _DELIVERED = 0x0039, 0x0E06
_PLAIN, _REPORT, _RTF, _HTML = 0x1000, 0x1001, 0x1009, 0x1013
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_RECIPIENT_KIND, _FAILURE, _REPLY_NAMES = 0x0C15, 0x0C1B, 0x0050
_DISPLAY_NAME, _LONG_NAME, _SHORT_NAME = 0x3001, 0x3707, 0x3704
_DATA, _CONTENT_ID, _LINK = 0x3701, 0x3712, 0x370D
_START, _END, _ALL_DAY, _ZONE = 0x62002_820D, 0x62002_820E, 0x62002_8215, 0x62002_8233
_UNSENT, _HIGH = 0x8, 2

# A person's name, then the places where an address may be.
_AUTHOR = (0x0042, 0x5D02, 0x0065)
_SENDER = (0x0C1A, 0x5D01, 0x0C1F)
_RECIPIENT = (_DISPLAY_NAME, 0x39FE, 0x3003)
# Each header's kind of recipient, and the property that has their names alone.
_RECIPIENT_HEADERS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}

_TITLES = {
    "ipm.appointment": "Event",
    "ipm.schedule.meeting.request": "Invitation",
    "ipm.schedule.meeting.canceled": "Cancelled event",
    "ipm.schedule.meeting.resp.pos": "Reply to an invitation: accepted",
    "ipm.schedule.meeting.resp.neg": "Reply to an invitation: declined",
    "ipm.schedule.meeting.resp.tent": "Reply to an invitation: tentative",
    "ipm.task": "Task",
    "ipm.contact": "Contact",
    "ipm.distlist": "Contact group",
    "report.": "Report",
}
_DETAILS = {
    "Repeats": 0x62002_8232,
    "Time zone": 0x62002_8234,
    "Location": 0x62002_8208,
    "Owner": 0x62003_811F,
    "Company": 0x3A16,
    "Department": 0x3A18,
    "Job title": 0x3A17,
    "Email": 0x62004_8083,
    "Email 2": 0x62004_8093,
    "Email 3": 0x62004_80A3,
    "Business phone": 0x3A08,
    "Home phone": 0x3A09,
    "Mobile phone": 0x3A1C,
    "Fax": 0x3A24,
    "Business address": 0x62004_801B,
    "Home address": 0x62004_801A,
    "Web page": 0x3A51,
}
_TASK_DAYS = {"Starts": 0x62003_8104, "Due": 0x62003_8105, "Completed": 0x62003_810F}
# The code page of Windows that goes with the one in which a mail travelled.
_WINDOWS_CODE_PAGES = {50220: 932, 50221: 932, 50222: 932, 51932: 932, 51949: 949, 54936: 936, 20866: 1251}
_WINDOWS_CODE_PAGES |= {28591: 1252, 28605: 1252, 28592: 1250, 28595: 1251, 28597: 1253, 28599: 1254}


def message(item: Item, decoder: Decoder, charset: str = "") -> Message:
    """`charset` is that of the message to which this one is attached."""
    return _Reader(item, decoder, charset).message()


class _Reader:
    def __init__(self, item: Item, decoder: Decoder, charset: str) -> None:
        self._item, self._decoder = item, decoder
        self._charset = _stated_charset(item) or charset or decoder.detect(_ansi_strings(item))
        self._class = self._text(item, _CLASS).lower()
        self._html = ""

    def message(self) -> Message:
        found = Message(self._fields())
        self._add_details(found)
        if ".smime" in self._class and len(self._item.attachments) == 1:
            # Outlook keeps a signed or encrypted mail as it came, in its only attachment.
            data = self._item.attachments[0].binaries.get(_DATA, b"")
            add = mime.add_content if "multipartsigned" in self._class else mime.add_pkcs7
            add(data, found, self._decoder)
        else:
            self._add_body(found)
            found.attachments += map(self._attachment, self._item.attachments)
        return found

    def _text(self, item: Item, *keys: int) -> str:
        """The first of these properties that is not empty."""
        value = next(filter(None, map(item.strings.get, keys)), "")
        return value if isinstance(value, str) else self._decoder.text(value, self._charset)

    def _person(self, item: Item, name: int, *addresses: int) -> str:
        # Inside Exchange, an address is a directory path such as /O=ACME/CN=..., which Outlook does not show.
        found = (self._text(item, key) for key in addresses)
        address = next((each for each in found if each and not each.startswith("/")), "")
        return layout.person(self._text(item, name), address)

    def _fields(self) -> dict[str, str]:
        item = self._item
        # Only the headers that a mail arrived with have the sender's time zone.
        source = self._text(item, _INTERNET_HEADERS)
        if source.startswith("Microsoft Mail Internet Headers"):
            source = source.partition("\n")[2]
        arrived = mime.header_fields(source, self._decoder)
        author, sender = self._person(item, *_AUTHOR), self._person(item, *_SENDER)
        if self._text(item, _AUTHOR[0]) in ("", self._text(item, _SENDER[0])):
            author, sender = author if "@" in author else sender or author, ""
        sent = item.times.get(_SENT) or item.times.get(_DELIVERED)
        fields = {
            "From": author if "@" in author else arrived["From"] or author,
            "Sender": sender,
            "Reply-To": arrived.get("Reply-To", self._text(item, _REPLY_NAMES) if not source else ""),
            "Date": arrived["Date"] or (layout.moment(sent) if sent else ""),
            "Subject": headers.words(self._text(item, _SUBJECT), self._decoder),
            "Importance": "High" if item.numbers.get(_IMPORTANCE) == _HIGH else "",
        }
        for header, (kind, names) in _RECIPIENT_HEADERS.items():
            rows = (each for each in item.recipients if each.numbers.get(_RECIPIENT_KIND, 1) & 0xF == kind)
            people = ", ".join(filter(None, (self._person(each, *_RECIPIENT) for each in rows)))
            fields[header] = people or arrived[header] or self._text(item, names)
        if self._class.startswith("ipm.note") and item.numbers.get(_FLAGS, 0) & _UNSENT:
            fields["Status"] = "Draft, not sent"
        return fields

    def _add_details(self, into: Message) -> None:
        """What the form of an appointment, a task, a contact or a report shows above the body."""
        item = self._item
        if not (title := next((_TITLES[each] for each in _TITLES if self._class.startswith(each)), None)):
            return
        fields = [
            ("Name", self._text(item, _DISPLAY_NAME)),
            ("Start", self._event_time(_START)),
            ("End", self._event_time(_END)),
            *(
                (name, f"{item.times[key]:%a %Y-%m-%d}")
                for name, key in _TASK_DAYS.items()
                if key in item.times
            ),
            *((name, self._text(item, key)) for name, key in _DETAILS.items()),
            ("Text", self._text(item, _REPORT)),
            *((self._person(each, *_RECIPIENT), self._text(each, _FAILURE)) for each in item.recipients),
        ]
        into.add_text("\n".join([f"[{title}]", *layout.field_lines(fields)]))
        if title == "Contact group":
            into.body.append([LeftOut("the members of the contact group")])
        elif title == "Contact":
            into.body.append([LeftOut("any other fields of the contact")])

    def _event_time(self, key: int) -> str:
        if not (when := self._item.times.get(key)):
            return ""
        if not self._item.numbers.get(_ALL_DAY):
            return layout.moment(when)
        # It is the organizer's midnight, in UTC. Rounding makes up for summer time, and for a missing zone.
        bias = int.from_bytes(self._item.binaries.get(_ZONE, b"")[:4], "little", signed=True)
        noon = when + timedelta(hours=12 if key == _START else -12, minutes=-bias if abs(bias) < 1440 else 0)
        return f"{noon:%a %Y-%m-%d} (all day)"

    def _add_body(self, into: Message) -> None:
        """Outlook shows the HTML or RTF. The plain text lacks their tables, and has struck text unmarked."""
        item, body = self._item, Message()
        if _HTML in item.binaries:
            code_page = item.numbers.get(_INTERNET_CODE_PAGE)
            self._html = self._decoder.html(item.binaries[_HTML], f"cp{code_page}" if code_page else "")
        else:
            self._html = self._text(item, _HTML)
        if not self._html and _RTF in item.binaries:
            self._add_rtf(item.binaries[_RTF], body)
        if self._html:
            body.add_html(self._html)
        if not body.has_text:
            body.add_text(self._text(item, _PLAIN))
        into.body += body.body

    def _add_rtf(self, compressed: bytes, into: Message) -> None:
        from compressed_rtf import decompress

        from roost.tools.documents.formats import rtf

        try:
            data = decompress(compressed)
            if (source := rtf.wrapped_html(data)) is not None:
                self._html = source
            elif not (rtf.wraps_plain_text(data) and self._item.strings.get(_PLAIN)):
                into.body.append(list(rtf.markdown(data)))
        except Exception:  # the library raises nothing more exact
            into.body.append([LeftOut("the formatted body, which is damaged")])

    def _attachment(self, row: Item) -> Attachment:
        name = self._text(row, _LONG_NAME, _SHORT_NAME, _DISPLAY_NAME)
        if row.attached:
            return Attachment(name, message=message(row.attached, self._decoder, self._charset))
        if (data := row.binaries.get(_DATA)) is None:
            link = self._text(row, _LINK)
            return Attachment(f"{name} (a link to {link})" if link else name)
        if name.lower().endswith(".eml"):
            return Attachment(name, message=mime.message(mime.parse(data), self._decoder))
        content_id = self._text(row, _CONTENT_ID)
        return Attachment(name, len(data), is_inline=bool(content_id) and f"cid:{content_id}" in self._html)


def _stated_charset(item: Item) -> str:
    travelled = item.numbers.get(_INTERNET_CODE_PAGE, 0)
    is_windows = 874 <= travelled <= 950 or 1250 <= travelled <= 1258
    code_page = item.numbers.get(_CODE_PAGE) or (
        travelled if is_windows else _WINDOWS_CODE_PAGES.get(travelled)
    )
    return f"cp{code_page}" if code_page else ""


def _ansi_strings(item: Item) -> bytes:
    """All together, since a name alone is too short to detect an encoding from."""
    values = (
        value for each in (item, *item.recipients, *item.attachments) for value in each.strings.values()
    )
    return b"\n".join(value for value in values if isinstance(value, bytes) and not value.isascii())
