"""How long a sandbox's first command takes, and a later one, alone and with many sandboxes live."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from statistics import median

from roost.testing import Call, Request, ScriptedModel
from support.box import EXEC, box_grant
from support.client import Session, ok, text_of
from support.server import Server

LIVE = 50
LATER_ROUNDS = 3


def _respond(request: Request) -> list[Call | str]:
    kind, text, *_ = request.transcript[-1]
    return [Call(EXEC, {"command": text})] if kind == "user" else ["Done."]


def _exec_ms(session: Session, command: str) -> float:
    """From the reply that makes the call to the call's result, by the times in the log."""
    session.ask(command)
    call, result, _ = session.events("message_assistant", "tool_result")[-3:]
    assert text_of(result) == f"{session.id}\n[Exit code 0.]", result
    began, ended = (datetime.fromisoformat(event["created_at"]) for event in (call, result))
    return (ended - began).total_seconds() * 1000


def _first_ms(session: Session) -> float:
    return _exec_ms(session, f"sleep infinity >/dev/null 2>&1 & echo $! >pid; echo {session.id}")


def _later_ms(session: Session) -> float:
    """Fails unless the process that the first command left is still there."""
    return _exec_ms(session, f"read pid <pid && kill -0 $pid && echo {session.id}")


def _report(what: str, times: list[float]) -> None:
    print(f"{what}: {median(times):.0f} ms (at most {max(times):.0f}, {len(times)} calls)")


def main() -> None:
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as data, ScriptedModel(respond=_respond) as model:
        server = Server(data, fresh=True)
        try:
            agent = server.agent(model, sandboxes=[box_grant() | {"network": {"type": "unrestricted"}}])
            sessions = [server.session(agent) for _ in range(LIVE)]
            _report("A first exec", [_first_ms(session) for session in sessions])
            _report("A later exec", [_later_ms(session) for session in sessions * LATER_ROUNDS])
            with ThreadPoolExecutor(LIVE) as pool:
                _report(f"A later exec, {LIVE} turns at once", list(pool.map(_later_ms, sessions)))
            listed = [ok(server.get(f"{session.path}/sandboxes"))["items"][0] for session in sessions]
            print(f"Running at once: {sum(sandbox['status'] == 'running' for sandbox in listed)} of {LIVE}")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
