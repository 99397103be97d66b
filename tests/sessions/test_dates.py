"""The model is told the date in the session's time zone, and what it was sent never changes."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from roost.engine import changes, model_view
from roost.engine.fold import fold
from roost.engine.state import State
from roost.engine.turns import Text
from roost.protocol import events
from roost.protocol.config import Config
from roost.protocol.messages import TokenUsage
from support.client import Session, error, ok

CONFIG = Config(
    model={"format": "anthropic", "model": "m", "max_tokens": 100, "context_window": 1000},
    system_prompt="Be brief.",
)


def told(session, zone):
    sent = datetime.fromisoformat(session.events("message_user")[0]["created_at"]).astimezone(ZoneInfo(zone))
    return f"Today is {sent:%A, %Y-%m-%d} in the time zone {zone}, unless a later note says otherwise."


@pytest.mark.parametrize("zone", [None, "Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_system_prompt_ends_with_the_date_also_in_a_fork_and_a_replay(roost, model, zone):
    model.respond = lambda request: "Booked."
    session = roost.session(roost.agent(model, system_prompt="Be brief."), timezone=zone)
    session.ask("Book it for next Tuesday")
    seq = session.events("message_assistant")[0]["seq"]
    Session(roost, ok(roost.post(f"{session.path}/forks", json={"seq": seq}))).ask("Thanks")
    Session(roost, ok(roost.post(f"{session.path}/replays", json={}))).wait_for_end()

    assert [each.system for each in model.requests] == [f"Be brief.\n\n{told(session, zone or 'UTC')}"] * 3


@pytest.mark.parametrize("zone", ["JST", "asia/tokyo", "../UTC", "", "localtime"])
def test_an_unknown_time_zone_is_refused(roost, model, zone):
    answer = roost.post("/v1/sessions", json={"agent_id": roost.agent(model)["id"], "timezone": zone})
    assert '"Asia/Tokyo"' in error(answer, 400)["message"]


def with_messages(timezone, *hours):
    """A state with a message at each of these hours of 1 January 2027, in UTC."""
    state = fold(State(), [events.SessionCreated.model_construct(seq=1, timezone=timezone)])
    for hour in hours:
        message = changes.accept(state, f"At {hour}", "run")[-1]
        at = datetime(2027, 1, 1, hour, tzinfo=UTC)
        state = fold(state, [message.model_copy(update={"seq": state.seq + 1, "created_at": at})])
    return state


def test_the_first_message_of_a_later_day_starts_with_a_note():
    before, after = with_messages("Asia/Tokyo", 14), with_messages("Asia/Tokyo", 14, 15, 16)
    assert "Friday, 2027-01-01" in model_view.system_prompt(before, CONFIG)
    assert model_view.system_prompt(after, CONFIG) == model_view.system_prompt(before, CONFIG)
    assert [turn.parts for turn in model_view.turns(after)] == [
        (Text("At 14"),),
        (Text("[Today is Saturday, 2027-01-02.]"), Text("At 15")),
        (Text("At 16"),),
    ]


def test_after_a_summary_the_system_prompt_has_the_latest_date():
    summary = events.ContextCompacted(
        seq=9, run_id="run", through_seq=3, summary="Talk.", model_call_id="call", usage=TokenUsage()
    )
    state = fold(with_messages("Asia/Tokyo", 14, 15), [summary])
    assert "Saturday, 2027-01-02" in model_view.system_prompt(state, CONFIG)


def test_a_session_from_before_dates_is_sent_what_it_always_was():
    assert model_view.system_prompt(with_messages(None, 1), CONFIG) == "Be brief."
