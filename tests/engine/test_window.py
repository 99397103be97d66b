"""Fitting a request into the model's window by trimming and deferring, and the limits on unread messages."""

from dataclasses import replace

import pytest

from roost.engine.context import backlog, window
from roost.engine.fold import fold
from roost.engine.private_rows import InputCut, InputDeferred
from roost.engine.replay.recording import Recording
from roost.engine.state import Replay, Run, State
from roost.engine.tools import Tool
from roost.engine.turns import Image, Reply, Result, Results, Text, ToolUse, UserTurn
from roost.protocol.config import Config
from roost.protocol.events import RunQueued

FIND = Tool(server="mcp:crm", tool="find", model_name="find", description="", parameters={}, policy="allow")
A_REPLAY = Replay(Recording(exchanges=[], tools=[]))


def agent(context_window=8000, max_tokens=1000, **more):
    model = {"format": "anthropic", "model": "m", "context_window": context_window, "max_tokens": max_tokens}
    return Config(model=model, **more)


MODEL = agent().model


def text(tokens):
    """A text that is estimated at this many tokens, with the 16 that each part costs."""
    return "x" * 3 * (tokens - 16)


def user(seq, tokens=100):
    return UserTurn(seq, (Text(text(tokens)),))


def reply(seq, tokens=100):
    return Reply(seq, (Text(text(tokens)),))


def call_and_result(seq, tokens=100):
    result = Result(f"call_{seq}", (Text(text(tokens)),), is_error=False)
    return Reply(seq, (ToolUse(f"call_{seq}", "find", {}),)), Results(seq + 1, (result,))


def chat(turns, tokens=100):
    return [(user if seq % 2 else reply)(seq, tokens) for seq in range(1, turns + 1)]


def running(history=(), unread=(), **more):
    size = sum(turn.size for turn in history)
    return State(1000, Run("run"), history=tuple(history), history_bytes=size, unread=tuple(unread), **more)


def after(state, rows):
    return fold(state, [row.model_copy(update={"seq": seq}) for seq, row in enumerate(rows, state.seq + 1)])


def seqs(turns):
    return [turn.seq for turn in turns]


# Measuring


def test_before_the_provider_has_counted_the_whole_request_is_estimated():
    state = running(chat(4), [user(5)], summary=(user(0, 300),))

    assert window.input_tokens(state, agent(system_prompt=text(50))) == 50 + 300 + 400 + 100


def test_the_providers_count_replaces_the_estimate_up_to_the_last_reply():
    state = running([user(1), *call_and_result(2, 200)], [user(4, 30)], tokens=5000)

    assert window.input_tokens(state, agent(system_prompt=text(50))) == 5000 + 200 + 30


def test_a_denied_tool_takes_no_room():
    denied = FIND.model_copy(update={"policy": "deny"})
    no_tool, denied_tool, allowed_tool = (
        window.preamble_tokens(running(tools=tools), agent()) for tools in ((), (denied,), (FIND,))
    )

    assert no_tool == denied_tool < allowed_tool


@pytest.mark.parametrize(("counted", "left"), [(1000, 4000), (5500, 2500), (7900, 1000)])
def test_the_output_limit_shrinks_to_the_room_left_but_keeps_an_eighth_of_the_window(counted, left):
    assert window.max_tokens(running(chat(2), tokens=counted), agent(8000, max_tokens=4000)) == left


def test_the_window_is_full_once_the_providers_count_leaves_no_room_for_a_reply():
    assert not window.is_full(running(chat(2), tokens=7000), MODEL)
    assert window.is_full(running(chat(2), tokens=7001), MODEL)


def test_an_unread_message_fills_the_window_only_if_its_estimate_is_twice_the_room():
    assert not window.is_full(running(unread=[user(1, 14_000)]), MODEL)
    assert window.is_full(running(unread=[user(1, 14_002)]), MODEL)


def test_too_many_bytes_fill_a_window_of_any_size():
    state = running(chat(2), tokens=10)._replace(history_bytes=window.MAX_BYTES + 1)

    assert window.is_full(state, agent(10_000_000).model)


# Trimming


def test_a_trim_drops_the_older_half_and_leaves_a_note_in_its_place():
    state = running(chat(9), [user(10)], tokens=7500)

    trimmed = after(state, window.shrink(state, MODEL))

    note, *kept = trimmed.history
    assert note.parts == (window.GAP,)
    assert (tuple(kept), trimmed.unread) == (state.history[5:], state.unread)
    assert not window.is_full(trimmed, MODEL)


@pytest.mark.parametrize("budget", range(0, 700, 50))
def test_no_cut_separates_a_call_from_its_result(budget):
    state = running([user(1), *call_and_result(2), *call_and_result(4), *call_and_result(6), reply(8)])

    kept = state.history[window.oldest_to_keep(state, budget, window.tokens) :]

    assert not kept or not isinstance(kept[0], Results)
    assert window.tokens(kept) <= budget


def test_a_trim_in_a_long_run_of_calls_keeps_the_task_and_the_latest_result():
    task = user(1)
    state = running([task, *(turn for seq in range(2, 22, 2) for turn in call_and_result(seq, 500))])

    history = after(state, window.shrink(state, MODEL)).history

    assert history[1] == task
    assert history[-2:] == state.history[-2:]
    assert 2 not in seqs(history)


def test_a_huge_result_is_cut_and_stays_with_its_call():
    state = running([user(1, 20), *call_and_result(2, 50_000)])

    trimmed = after(state, window.shrink(state, MODEL))

    *_, task, call, results = trimmed.history
    assert (task, call) == state.history[:2]
    assert "The middle of this text was left out" in results.results[0].parts[0].text
    assert window.input_tokens(trimmed, agent()) < MODEL.context_window


def test_an_excerpt_keeps_both_ends_and_fits_its_limit():
    short = window.excerpt("Dear Ann" + "." * 1000 + "Yours, Bo", 200)

    assert (short[:8], short[-9:]) == ("Dear Ann", "Yours, Bo")
    assert len(short) <= 200


def test_cutting_a_call_shortens_its_strings_and_keeps_its_shape():
    long = "x" * 1000
    call = Reply(1, (ToolUse("call_1", "find", {"count": 3, "notes": [{"body": long}, "short"]}),))

    [cut] = window.cut_turn(call, 200).parts

    assert cut.arguments == {"count": 3, "notes": [{"body": window.excerpt(long, 200)}, "short"]}


def test_an_image_gives_way_to_a_note_only_when_texts_are_cut_below_its_cost():
    message = UserTurn(1, (Image("image/png", "0" * 64),))

    assert window.cut_turn(message, 5000) is message
    assert "An image was left out" in window.cut_turn(message, 4999).parts[0].text


def test_an_agent_with_tools_is_told_how_to_read_the_rest_of_a_cut_message():
    state = running(unread=[user(7, 50_000)], tools=(FIND,))

    trimmed = after(state, window.shrink(state, MODEL))

    assert 'builtin__results__read with call_id "message_7"' in trimmed.unread[0].parts[-1].text
    assert trimmed.has_kept_results


def test_a_message_that_is_cut_twice_gets_one_note():
    noted = after(running(unread=[user(7)]), [InputCut(seqs=(7,)), InputCut(seqs=(7,))])

    assert len(noted.unread[0].parts) == 2


@pytest.mark.parametrize("session", [{}, {"tools": (FIND,), "replay": A_REPLAY}], ids=["no tools", "replay"])
def test_a_cut_message_brings_no_tool_to_a_replay_or_to_an_agent_that_has_none(session):
    state = running(unread=[user(7, 50_000)], **session)

    assert [row.type for row in window.shrink(state, MODEL)] == ["context_trimmed"]


def test_several_unread_messages_are_deferred_rather_than_cut():
    state = running(unread=[user(seq, 5000) for seq in (1, 2, 3, 4)])

    assert window.shrink(state, MODEL) == [InputDeferred(from_seq=3)]


def test_trimming_again_and_again_comes_to_an_end():
    state = running(chat(40, 1000), [user(41, 50_000)])

    for _ in range(20):
        state = after(state, window.shrink(state, MODEL))

    assert window.shrink(state, MODEL) == []
    assert seqs(state.unread) == [41]


def test_results_that_can_never_fit_are_dropped_only_for_a_new_message():
    stuck = running([user(1), *call_and_result(2, 9000)])
    assert window.drop_unanswered(stuck, MODEL) == []

    asked_again = stuck._replace(unread=(user(4),))
    freed = after(asked_again, window.drop_unanswered(asked_again, MODEL))

    assert not any(isinstance(turn, Results) for turn in freed.history)
    assert freed.unread == asked_again.unread


def test_the_last_resort_drops_nothing_from_a_request_that_is_small():
    assert window.drop_unanswered(running([user(1), *call_and_result(2)], [user(4)]), MODEL) == []


# Unread messages


def test_a_reply_reads_the_oldest_messages_that_fit_in_half_the_window():
    state = running(unread=[user(seq, 1500) for seq in (10, 20, 30, 40)])

    batched = after(state, window.batch(state, agent(8000)))

    assert (seqs(batched.unread), seqs(batched.deferred)) == ([10, 20], [30, 40])
    assert window.batch(batched, agent(8000)) == []


def test_the_first_message_is_read_however_long_it_is():
    state = running(unread=[user(1, 50_000), user(2)])

    assert window.batch(state, agent()) == [InputDeferred(from_seq=2)]


def test_a_message_held_as_an_excerpt_counts_at_its_whole_size():
    state = running(unread=[user(1), replace(user(2), whole_size=1_000_000)])

    assert backlog.excerpted(state.unread) == [2]
    assert window.batch(state, agent()) == [InputDeferred(from_seq=2)]


def test_a_replay_reads_its_messages_together_as_its_original_did():
    state = running(unread=[user(seq, 5000) for seq in (1, 2, 3)], replay=A_REPLAY)

    assert window.batch(state, agent()) == []


def test_messages_deferred_in_two_steps_stay_in_order_and_unseen():
    state = running(unread=[user(10), user(20), user(30)])
    assert backlog.seen_seq(state) == state.seq

    state = after(state, [InputDeferred(from_seq=30), InputDeferred(from_seq=20)])

    assert seqs(state.deferred) == [20, 30]
    assert backlog.seen_seq(state) == 19


def test_a_message_past_the_limit_in_number_is_refused():
    *waiting, last = (user(seq) for seq in range(backlog.MAX_MESSAGES))
    backlog.check_room(running(unread=waiting), last)

    with pytest.raises(backlog.Full) as refused:
        backlog.check_room(running(unread=waiting, deferred=(last,)), user(999))

    assert refused.value.is_being_read


def test_a_message_past_the_limit_in_bytes_is_refused_unless_it_waits_alone():
    huge = UserTurn(1, (Text("x" * (backlog.MAX_BYTES + 1)),))
    backlog.check_room(State(), huge)

    with pytest.raises(backlog.Full) as refused:
        backlog.check_room(State(unread=(huge,)), user(2))

    assert not refused.value.is_being_read


def test_a_run_is_queued_for_unread_messages_only_if_none_is_open():
    assert backlog.resume(State(deferred=(user(1),)), "next") == [RunQueued(run_id="next")]
    assert backlog.resume(running(unread=[user(1)]), "next") == []
    assert backlog.resume(State(), "next") == []
