"""`roost sessions list`, `show`, `tail` and `delete`."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from roost.cli.remote.connection import async_client, connected
from roost.cli.terminal.screen import confirm, counted, note, say, table, write_json
from roost.cli.terminal.transcript import Transcript
from roost.client import Delta, Discard, Output, as_json, events
from roost.protocol.sessions import SessionState
from roost.transcript.escaping import one_line
from roost.transcript.session_summary import marked_name, state_of, summary

RunEnd = events.RunCompleted | events.RunFailed | events.RunCancelled


def list_sessions(
    *, agent: str | None, state: SessionState | None, search: str | None, limit: int, json: bool
) -> None:
    with connected() as roost:
        agent_id = roost.agents.find(agent).id if agent else None
        most = limit + 1 if limit else None  # one more shows whether there are more
        fetched = roost.sessions.list(agent_id=agent_id, state=state, search=search, limit=most).all()
        found = fetched[: limit or None]
        if json:
            write_json(found)
            return
        table(
            ("SESSION", "STATE", "AGENT", "CREATED"),
            [((s.id, marked_name(s)), state_of(s), s.agent_name, s.created_at) for s in found],
        )
        if len(fetched) > len(found):
            note(f"These are the newest {limit}. For all of them, add --limit 0.")


def show(given: str, *, json: bool) -> None:
    with connected() as roost:
        info = roost.sessions.open(given).info()
        log = roost.sessions.open(info.id).events()
        if json:
            write_json(as_json(info) | {"events": log.all()})
            return
        say(one_line(info.display_name) or "Unnamed session", "bold")
        for name, value in summary(info, None).items():
            say(f"{name:<9}{one_line(value)}", "dim")
        transcript = Transcript()
        for event in log:
            transcript.take(event)


def tail(given: str, *, last: int, until_idle: bool, json: bool) -> None:
    with connected() as roost:
        session_id = roost.sessions.open(given).id
        asyncio.run(_follow(session_id, last, until_idle, json))


async def _follow(session_id: UUID, last: int, until_idle: bool, json: bool) -> None:
    transcript = Transcript("Ctrl-C leaves it running")
    async with async_client() as roost:
        session = roost.sessions.open(session_id)
        newest = await session.events(order="desc", limit=last + 1).all()
        after = newest[-1].seq if len(newest) > last else 0
        # Read after the log, so that an open run is sure to end after `head`.
        running, head = (await session.info()).status == "active", newest[0].seq
        if not running:
            head = await session.last_seq()
        if until_idle and not running and after == head:
            return
        try:
            if running and not json:
                transcript.preview.show()
            async for frame in session.stream(after_seq=after, deltas=not json, output=not json):
                if json:
                    write_json(frame, indent=None)
                else:
                    transcript.take(frame)
                if isinstance(frame, Delta | Discard | Output):
                    continue
                if frame.seq > head and isinstance(frame, events.RunQueued | RunEnd):
                    running = isinstance(frame, events.RunQueued)
                    (transcript.preview.show if running and not json else transcript.preview.hide)()
                if until_idle and not running and frame.seq >= head:
                    return
        finally:
            transcript.preview.hide()


def delete(given: Sequence[str], *, yes: bool, json: bool) -> None:
    with connected() as roost:
        found = {info.id: info for info in (roost.sessions.open(each).info() for each in given)}
        if not yes:
            for info in found.values():
                note(one_line(f"{info.id}  {info.agent_name}  {info.display_name}"))
            confirm(f"Delete {counted(len(found), 'session')}, with all events and files?")
        for session_id in found:
            roost.sessions.open(session_id).delete()
            if not json:
                say(f"Deleted {session_id}")
        if json:
            write_json({"deleted": list(found)})
