"""Never run: `mypy` checks that each method has its mode's type. Strict mode fails an unused `ignore`."""

from typing import assert_type

from roost.client import (
    AsyncRoost,
    AsyncSession,
    Deny,
    Event,
    Frame,
    Reply,
    Roost,
    Session,
    Waiting,
    events,
    tool,
)
from roost.protocol.agents import Agent
from roost.protocol.packages import SkillVersion


@tool
def zoom(level: int) -> str:
    return str(level)


async def decide(call: events.ApprovalRequested) -> bool | Deny:
    return call.tool == "read" or Deny("No.")


def blocking(roost: Roost) -> None:
    session = assert_type(roost.sessions.create("id"), Session)
    with session.serve(zoom) as app:
        app.wait()
        assert_type(session.run("Hi", on_approval=lambda call: call.tool == "read"), Reply | Waiting)
    assert_type(roost.agents.list(limit=3).all(), list[Agent])
    assert_type(roost.skills.create("folder"), SkillVersion)
    assert_type(session.volume.download("tmp", "a").read(), bytes)
    assert_type(zoom(1), str)
    for event in session.stream():
        assert_type(event, Event)
    session.run(7)  # type: ignore[arg-type]
    roost.agents.list(serach="A")  # type: ignore[call-arg]


async def awaiting(roost: AsyncRoost) -> None:
    session = assert_type(await roost.sessions.create("id"), AsyncSession)
    async with session.serve(zoom) as app:
        await app.wait()
        assert_type(await session.run("Hi", on_approval=decide), Reply | Waiting)
    assert_type(await roost.agents.list().first(), Agent | None)
    async for frame in session.stream(deltas=True):
        assert_type(frame, Frame)
    session.cancel()  # type: ignore[unused-coroutine]
