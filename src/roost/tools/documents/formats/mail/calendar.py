"""Describes the invitation or reply in a mail's iCalendar part."""

from datetime import date, datetime, timedelta
from typing import Any

from icalendar import Calendar

from roost.tools.documents.formats.mail import layout

_TITLES = {
    "REQUEST": "Invitation",
    "CANCEL": "Cancelled event",
    "REPLY": "Reply to an invitation",
    "COUNTER": "Proposal of another time",
}


def events(source: str) -> str:
    """Empty if there are none, or if the calendar is damaged."""
    try:
        # Given one line of text, the library would take it for a path, and open that file.
        calendar = Calendar.from_ical(source.encode())
        title = _TITLES.get(str(calendar.get("method", "")).upper(), "Event")
        return "\n\n".join(_event(each, title) for each in calendar.walk("VEVENT"))
    except Exception:  # the library raises many kinds
        return ""


def _event(event: Any, title: str) -> str:
    start, end = (event[name].dt if name in event else None for name in ("dtstart", "dtend"))
    if start and not end and "duration" in event:
        end = start + event["duration"].dt
    if end and not isinstance(end, datetime):
        end = max(end - timedelta(days=1), start or date.min)  # the file names the day after the last one
    fields = [
        ("Title", str(event.get("summary", ""))),
        ("Start", _when(start)),
        ("End", _when(end)),
        ("Repeats", "; ".join(rule.to_ical().decode() for rule in _all(event, "rrule"))),
        ("Also on", _dates(event, "rdate")),
        ("Except on", _dates(event, "exdate")),
        ("In place of", _when(event["recurrence-id"].dt) if "recurrence-id" in event else ""),
        ("Location", str(event.get("location", ""))),
        ("Link", str(event.get("url", ""))),
        ("Status", "Cancelled" if event.get("status") == "CANCELLED" else ""),
        ("Organizer", ", ".join(map(_person, _all(event, "organizer")))),
        ("Attendees", ", ".join(map(_person, _all(event, "attendee")))),
        ("Comment", " ".join(map(str, _all(event, "comment")))),
    ]
    description = str(event.get("description", "")).strip()
    return "\n".join([f"[{title}]", *layout.field_lines(fields), description]).rstrip()


def _all(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def _dates(event: Any, name: str) -> str:
    return ", ".join(_when(each.dt) for line in _all(event, name) for each in line.dts)


def _when(when: date | tuple[datetime, Any] | None) -> str:
    match when:
        case datetime():
            return layout.moment(when)
        case date():
            return f"{when:%a %Y-%m-%d} (all day)"
        case (start, _):
            return _when(start)
    return ""


def _person(address: Any) -> str:
    who = layout.person(address.params.get("cn", ""), str(address).split(":", 1)[-1])
    remarks = ["optional"] if address.params.get("role") == "OPT-PARTICIPANT" else []
    if (answer := address.params.get("partstat", "").lower()) not in ("", "needs-action"):
        remarks.append(answer)
    return f"{who} ({', '.join(remarks)})" if remarks else who
