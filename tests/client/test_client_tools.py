"""`@tool` and `session.serve`."""

import asyncio
import sys
import threading
from datetime import date
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field

from roost.client import Roost, RunCancelled, ToolError, Unauthorized, events, tool
from roost.features.app_tools.tables import app_leases
from roost.protocol.base import now
from roost.testing import Call
from support.client import PATIENCE
from support.tenants import transaction


class Guest(BaseModel):
    name: str
    born: date


def results(model):
    return [entry[1] for entry in model.requests[-1].transcript if entry[0] == "result"]


def until(session, kind, after_seq=0):
    return next(event for event in session.stream(after_seq=after_seq) if isinstance(event, kind))


@pytest.fixture
def session(relayed, roost, model):
    return relayed.sessions.create(roost.agent(model)["id"])


@pytest.fixture
def ran():
    return []


@pytest.fixture
def charge(ran):
    @tool
    def charge() -> str:
        ran.append("charge")
        return "Paid."

    return charge


def test_a_typed_function_is_described_and_gets_typed_arguments(session, model):
    @tool
    def book(
        guest: Guest,
        nights: Annotated[int, Field(ge=1, description="How many")],
        room: Literal["single", "twin"] = "twin",
    ) -> Guest:
        """Book a room.

        It is paid for later.
        """
        return Guest(name=f"{guest.name} {nights} {room}", born=guest.born.replace(year=2000))

    @tool(name="wake-up", description="Order a call.")
    async def wake(*, schema: str) -> None:
        await asyncio.sleep(0)

    model.reply(
        Call("client__hotel__book", {"guest": {"name": "佐藤", "born": "1990-02-03"}, "nights": 2}),
        Call("client__hotel__wake-up", {"schema": "7:00"}),
    )
    model.reply("Booked.")

    with session.serve(book, wake, name="hotel"):
        assert session.run("Book").text == "Booked."

    assert results(model) == ['{"name":"佐藤 2 twin","born":"2000-02-03"}', "null"]
    offered = {each["name"]: each for each in model.requests[0].body["tools"]}
    assert offered["client__hotel__wake-up"]["description"] == "Order a call."
    booking = offered["client__hotel__book"]
    assert booking["description"] == "Book a room.\n\nIt is paid for later."
    assert booking["input_schema"]["required"] == ["guest", "nights"]
    assert booking["input_schema"]["properties"]["nights"]["description"] == "How many"
    assert book(Guest(name="A", born=date(1999, 1, 1)), 1).name == "A 1 twin"
    assert session.events(order="desc").first().reason == "departed"


def test_what_cannot_be_a_tool_is_refused_at_once(session):
    with pytest.raises(TypeError, match=r"cannot take `\*names`"):
        tool(lambda *names: None)
    with pytest.raises(ValueError, match="name"):
        tool(lambda: None)
    with pytest.raises(TypeError, match=r"asked for `self`\. Write tool\(instance\.wait\)"):
        tool(threading.Event.wait)
    with pytest.raises(TypeError, match="Wrap this partial"):
        tool(partial(results), name="results")
    with pytest.raises(TypeError, match="@tool"):
        session.serve(results)


def test_whatever_a_tool_does_the_model_gets_a_result(relayed, session, model, caplog):
    def weekday(day):
        if day.weekday() > 4:
            raise ValueError("must be a weekday")
        return day

    def fail(error):
        raise error

    acts = {
        "told": lambda: fail(ToolError("No such order.")),
        "bug": lambda: fail(KeyError("a password")),
        "exit": sys.exit,
        "stop": lambda: next(iter([])),
        "cancel": lambda: fail(asyncio.CancelledError()),
        "long": lambda: "あ" * 70_000,
        "broken": lambda: "a\ud800",
    }

    @tool
    def act(how: str, day: Annotated[date, AfterValidator(weekday)] | None = None):
        return acts[how]()

    @tool
    async def block():
        return relayed.sessions.count_waiting()

    model.reply(
        *(Call("client__app__act", {"how": how}) for how in acts),
        Call("client__app__act", {"how": "bug", "day": "2027-01-02"}),
        Call("client__app__block", {}),
    )
    model.reply("Done.")

    with session.serve(act, block):
        session.run("Go")

    told, *faults, long, broken, invalid, blocked = results(model)
    assert (told, broken) == ("No such order.", "a?")
    kinds = ["KeyError", "SystemExit", "RuntimeError", "CancelledError", "RuntimeError"]
    assert [*faults, blocked] == [f"The tool failed with {kind}." for kind in kinds]
    assert (len(long), long.endswith("has 70000 characters.]")) == (65536, True)
    assert "day: Value error, must be a weekday" in invalid
    assert "a password" in caplog.text
    assert "Use AsyncRoost there" in caplog.text


def test_slow_calls_run_side_by_side_while_the_lease_is_kept(session, relay, model):
    together = threading.Barrier(12)

    @tool
    def slow() -> str:
        together.wait(PATIENCE)
        relay.wait_for("/ping")
        return "Done."

    model.reply(*[Call("client__app__slow", {})] * 12)
    model.reply("All done.")

    with session.serve(slow, lease_secs=5):
        session.run("Go")

    assert results(model) == ["Done."] * 12


def test_a_call_runs_once_however_much_is_lost(session, relay, model, charge, ran):
    model.reply(Call("client__app__charge", {}))
    model.reply("Charged.")
    for route in ("/clients$", "/ack", "/result"):
        relay.lose_answer(route)
    for size in (200, 700, 700, 700):
        relay.cut("/stream", size)

    with session.serve(charge) as app, session.serve(charge) as twin:
        session.run("Go")

    assert (ran, results(model), app.name, twin.name) == (["charge"], ["Paid."], "app", "app-2")


def test_a_call_that_was_stopped_before_its_ack_does_not_run(session, relay, model, charge, ran):
    model.reply(Call("client__app__charge", {}))
    ack = relay.hold("/ack")

    with session.serve(charge):
        session.send("Go")
        relay.wait_for("/ack")
        stream = relay.hold("/stream")
        relay.drop_streams()  # so that only the refused ack tells the app
        session.cancel()
        ack.set()

    stream.set()
    assert ran == []


async def test_stopping_the_run_cancels_an_async_tool(async_client, roost, model):
    session = await async_client.sessions.create(roost.agent(model)["id"])
    cancelled = asyncio.Event()

    @tool
    async def endless() -> None:
        try:
            await session.cancel()
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    model.reply(Call("client__app__endless", {}))

    async with session.serve(endless):
        with pytest.raises(RunCancelled):
            await session.run("Go")
        await asyncio.wait_for(cancelled.wait(), PATIENCE)


def test_leaving_the_block_lets_a_running_call_finish(session, model):
    begun, go_on = threading.Event(), threading.Event()

    @tool
    def slow() -> str:
        begun.set()
        go_on.wait(PATIENCE)
        return "Finished."

    model.reply(Call("client__app__slow", {}))
    model.reply("Done.")

    with session.serve(slow):
        session.send("Go")
        begun.wait(PATIENCE)
        threading.Timer(0.2, go_on.set).start()

    session.wait()
    assert results(model) == ["Finished."]


def test_an_app_whose_lease_lapsed_joins_again(session, roost, model, charge):
    model.reply(Call("client__app-2__charge", {}))
    model.reply("Charged.")

    with session.serve() as app:
        app.set_tools(charge)
        with transaction(roost) as tx:
            tx.execute(app_leases.update().filter_by(session_id=session.id).values(expires_at=now()))
        until(session, events.ClientRegistered, until(session, events.ClientLeft).seq)
        session.run("Go")

    assert (results(model), app.name) == (["Paid."], "app-2")


def test_an_app_ends_quietly_with_its_session_and_loudly_with_its_access(session, roost, charge):
    token = session.tokens.create()

    def serve_until_revoked(holder):
        with holder.sessions.open(session.id).serve(charge) as app:
            session.tokens.revoke(token.id)
            with pytest.raises(Unauthorized):
                app.wait()

    with Roost(roost.url, token.session_token) as holder, pytest.raises(Unauthorized):
        serve_until_revoked(holder)

    with session.serve(charge) as app:
        session.delete()
        app.wait()
