"""`roost sessions export`."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from shutil import copyfileobj

from roost.cli.remote.connection import connected
from roost.cli.terminal.screen import progress
from roost.client import Event, Session, SessionInfo, as_json
from roost.transcript.escaping import json_text
from roost.transcript.markdown import Document


def export(given: str, *, markdown: bool, output: Path | None) -> None:
    # Written to a temporary file first, so that a lost connection neither leaves half an export nor damages
    # an earlier one.
    with connected() as roost, tempfile.TemporaryFile() as gathered:
        info = roost.sessions.open(given).info()
        log = _log(roost.sessions.open(info.id))
        for piece in (
            _document(info, log) if markdown else (json_text(as_json(event)) + "\n" for event in log)
        ):
            gathered.write(piece.encode())
        gathered.seek(0)
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as file:
            copyfileobj(gathered, file)
            file.flush()


def _log(session: Session) -> Iterator[Event]:
    last = session.last_seq()
    with progress("Exporting") as advance:
        for event in session.events(before_seq=last + 1):
            advance(event.seq, last)
            yield event


def _document(info: SessionInfo, log: Iterable[Event]) -> Iterator[str]:
    document = Document(info)
    yield document.heading(zone=None)
    yield from map(document.section, log)
