"""`roost chat`: opens the session, and runs it interactively or for a script."""

import asyncio
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from uuid import UUID

from roost.cli.messages import Exit, Failed
from roost.cli.remote.connection import connected
from roost.cli.remote.interactive_chat import InteractiveChat
from roost.cli.terminal.screen import note, progress, write, write_json
from roost.cli.text_files import standard_input
from roost.client import Reply, Roost, RunCancelled, RunFailed, Session, Waiting
from roost.protocol.agents import Agent
from roost.transcript.entries import STOP_WARNINGS
from roost.transcript.escaping import one_line


def chat(
    agent: str | None,
    *,
    session: str | None,
    message: str | None,
    files: Sequence[Path],
    vaults: Sequence[UUID],
    json: bool,
) -> None:
    if session and (agent or vaults):
        raise Failed(Exit.MISTAKE, "A session keeps its agent and vaults, so --session takes neither.")
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty() and not json
    if message is None and not sys.stdin.isatty():
        message = standard_input()
    if not (message or "").strip() and not (in_terminal and message is None):
        raise Failed(Exit.MISTAKE, "Give a message, with --message or on standard input.")
    with connected() as roost:
        if session:
            info = roost.sessions.open(session).info()
            title, start = f"{info.agent_name}  {info.display_name}", partial(roost.sessions.open, info.id)
        else:
            chosen = _agent(roost, agent)
            title, start = chosen.name, partial(roost.sessions.create, chosen.id, vault_ids=vaults)
        if in_terminal:
            conversation = InteractiveChat(title, lambda: start().id, files, resumed=bool(session))
            asyncio.run(conversation.run(message))
        else:
            _run_for_script(start(), message or "", files, json)


def _agent(roost: Roost, name: str | None) -> Agent:
    published = [] if name else [each for each in roost.agents.list() if each.latest_version]
    if not name and len(published) != 1:
        names = one_line(", ".join(each.name for each in published[:20]))
        raise Failed(Exit.MISTAKE, f"Name an agent: {names}" if names else "No agent has been published.")
    agent = roost.agents.find(name) if name else published[0]
    if not agent.latest_version:
        raise Failed(Exit.CONFLICT, f"{one_line(agent.name)} has no published version.")
    return agent


def _run_for_script(session: Session, message: str, files: Sequence[Path], json: bool) -> None:
    def report(status: str, run_id: str, **more: object) -> None:
        if json:
            write_json({"session_id": session.id, "run_id": run_id, "status": status, **more})

    note(f"Session {session.id}")  # with --json too, since a lost connection leaves no JSON
    uploads = []
    for file in files:
        with progress(file.name) as advance:
            uploads.append(session.attachments.upload(file, on_progress=advance))
    try:
        outcome = session.run(message, files=uploads)
    except KeyboardInterrupt:
        session.cancel()
        raise
    except RunFailed as failure:
        report("failed", failure.run_id, code=failure.code, error=str(failure))
        raise
    except RunCancelled as stop:
        report("cancelled", stop.run_id)
        raise
    match outcome:
        case Reply():
            reply = {"text": outcome.text, "stop_reason": outcome.stop_reason}
            report("completed", outcome.run_id, **reply, attachments=outcome.attachments)
            if not json:
                write(outcome.text + "\n")
            if cause := STOP_WARNINGS.get(outcome.stop_reason):
                note(f"Warning: {cause}")
        case Waiting():
            report("waiting", outcome.run_id, approvals=outcome.approvals, forms=outcome.forms)
            how = f"Answer in the console, or run: roost chat --session {session.id}"
            raise Failed(Exit.WAITING, f"{one_line(str(outcome))} {how}")
