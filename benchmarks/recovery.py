"""After `kill -9` and a start, the time from "ready" to the end of the run that was cut."""

import tempfile
import time
from collections.abc import Callable
from statistics import median

from roost.testing import Call, Gate, ScriptedModel, Text
from support.client import Session, grant
from support.mcp_server import McpServer
from support.server import Server

ROUNDS = 5

# Brings a run to the moment of the crash, and gives what a person must still do after it.
Scene = Callable[[Session, ScriptedModel, McpServer], Callable[[], object]]


def during_a_reply(session: Session, model: ScriptedModel, mcp: McpServer) -> Callable[[], object]:
    model.reply(Text("Half", cut := Gate()))
    session.send("Go")
    cut.wait_reached()
    return lambda: None


def during_an_approval(session: Session, model: ScriptedModel, mcp: McpServer) -> Callable[[], object]:
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    session.send("Go")
    asked = session.wait("approval_requested")
    return lambda: session.allow(asked)


def during_a_tool_call(session: Session, model: ScriptedModel, mcp: McpServer) -> Callable[[], object]:
    model.reply(Call("mcp__crm__slow", {"key": session.id}))
    session.send("Go")
    mcp.wait_started(session.id)
    return lambda: None


def _recovery_ms(server: Server, scene: Scene) -> float:
    with ScriptedModel() as model, McpServer() as mcp:
        session = server.chat(model, mcp=[grant(mcp, deploy="require_approval")])
        go_on = scene(session, model, mcp)
        model.reply("Done.")
        server.kill()
        server.start()
        ready = time.perf_counter()
        go_on()
        session.wait("run_completed")
        elapsed = time.perf_counter() - ready
        assert len(mcp.calls) <= 1, mcp.calls
        return elapsed * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        server = Server(data, fresh=True)
        try:
            for scene in (during_a_reply, during_an_approval, during_a_tool_call):
                times = [_recovery_ms(server, scene) for _ in range(ROUNDS)]
                name = scene.__name__.replace("_", " ")
                print(f"Killed {name}: {median(times):.0f} ms (at most {max(times):.0f}, {ROUNDS} rounds)")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
