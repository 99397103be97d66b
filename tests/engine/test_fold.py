"""What a log adds up to."""

import pytest

from roost.engine import apps, changes, reminders
from roost.engine.fold import WITHHELD, fold
from roost.engine.private_rows import InputWithheld, ModelReminded, ThinkingDropped
from roost.engine.state import Run, State
from roost.engine.turns import Text, Thinking
from roost.engine.waits import approvals
from roost.protocol import events
from roost.protocol.clients import NewClient
from roost.protocol.errors import Conflict
from roost.protocol.sessions import Allow
from support.rows import AIKO, FORM, NOW, TOOLS, MemoryLog, use

SIGNED = Thinking("Let me see.", opaque={"signature": "abc"})


def test_a_message_stays_unread_until_a_reply_has_seen_it():
    log = MemoryLog.running()
    assert (len(log.state.unread), log.state.history) == (1, ())

    log.reply("Hi")

    assert (log.state.unread, log.state.run, log.state.tokens) == ((), None, 120)
    assert log.texts_for_model() == ["Hello", "Hi"]


def test_a_message_sent_while_the_model_writes_comes_after_that_reply():
    log = MemoryLog.running()
    seen_seq = log.state.seq
    log.send("One more thing")

    log.reply("Hi", seen_seq=seen_seq)

    assert log.texts_for_model() == ["Hello", "Hi", "One more thing"]
    assert log.state.run == Run("run-0", started=True, model_calls=1)


def test_a_blank_reply_in_an_older_log_is_not_sent_back():
    log = MemoryLog.running()
    log.reply(" \n")

    log.send("Anyone?")

    assert log.texts_for_model() == ["Hello", "Anyone?"]


def test_a_reminder_is_sent_after_the_input_that_got_no_reply():
    log = MemoryLog.running()

    log.append(ModelReminded(text=reminders.NO_REPLY.text))
    log.reply("Hi")

    assert log.texts_for_model() == ["Hello", reminders.NO_REPLY.text, "Hi"]
    assert log.state.run is None


def test_a_message_never_stands_between_a_call_and_its_result():
    log = MemoryLog.running()
    [call] = log.start(use("find"))

    log.send("Hurry")
    log.answer(call, "Found")

    assert log.texts_for_model() == ["Hello", "Found", "Hurry"]


def test_results_join_the_history_together_and_in_the_order_of_the_calls():
    log = MemoryLog.running()
    first, second = log.start(use("find"), use("find"))

    log.answer(second, "Second")
    assert log.texts_for_model() == ["Hello"]
    log.answer(first, "First")

    assert log.texts_for_model() == ["Hello", "First", "Second"]
    assert log.state.calls == ()


def test_a_provider_gets_its_own_call_id_back_unless_it_repeats_one():
    log = MemoryLog.running()
    first, second = log.start(use("find", "toolu_1"), use("find", "toolu_1"))

    log.answer(first, "First")
    log.answer(second, "Second")

    reply, results = log.state.history[-2:]
    assert [part.provider_id for part in reply.parts] == ["toolu_1", second]
    assert [result.provider_id for result in results.results] == ["toolu_1", second]


def test_edited_arguments_run_while_the_models_own_call_stays_as_it_was_written():
    log = MemoryLog.running()
    [call] = log.call(use("refund", yen=9000))

    edit = Allow(decision="allow", arguments={"yen": 500})
    log.apply(approvals.resolve, call, edit, lambda *_: [], NOW, AIKO)
    assert log.state.call(call).arguments == {"yen": 500}
    log.apply(changes.start_calls)
    log.answer(call, "Refunded")

    assert log.state.history[-2].parts[0].arguments == {"yen": 9000}
    note, result = log.texts_for_model()[-2:]
    assert (note.endswith('They became: {"yen": 500}]'), result) == (True, "Refunded")


def test_signed_thinking_is_kept_until_the_tools_change():
    log = MemoryLog.running()
    log.reply(SIGNED, "Hi")
    log.send("Again")

    log.apply(changes.list_tools, TOOLS, ("A server is slow.",))
    assert log.state.history[-1].parts[0] == SIGNED

    log.apply(changes.list_tools, TOOLS[:1], ())
    assert log.state.history[-1].parts[0] == Thinking("Let me see.")


def test_signed_thinking_that_the_provider_refused_loses_its_signature():
    log = MemoryLog.running()
    log.reply(SIGNED, "Hi")

    log.append(ThinkingDropped())

    assert log.state.history[-1].parts == (Thinking("Let me see."), Text("Hi"))


def test_what_a_content_filter_refused_is_replaced_and_later_messages_are_not():
    log = MemoryLog.running()
    [call] = log.start(use("find"))
    log.answer(call, "A refused page")
    [refused] = log.send("A refused message")
    log.send("A later message")

    log.append(InputWithheld(through_seq=refused.seq))

    assert log.texts_for_model() == ["Hello", WITHHELD[0].text, WITHHELD[0].text, "A later message"]


def test_a_failed_run_can_be_retried_only_while_it_is_the_latest():
    log = MemoryLog.running()
    log.apply(changes.fail, "provider_unavailable", "It is down.")
    assert (log.state.run, log.state.failed_run_id) == (None, "run-0")

    log.apply(changes.retry, "run-0", "retry", AIKO)

    assert (log.state.run, log.texts_for_model()) == (Run("retry"), ["Hello"])
    with pytest.raises(Conflict):
        log.apply(changes.retry, "run-0", "another", AIKO)


def test_an_apps_name_stays_taken_after_it_leaves():
    log, page = MemoryLog(), NewClient(name="page", lifetime={"type": "never"})
    log.apply(apps.register, "first", page)
    log.apply(apps.leave, "first", "departed")

    log.apply(apps.register, "second", page)

    assert [(app.id, app.name) for app in log.state.apps] == [("second", "page-2")]


def test_a_row_that_only_informs_clients_changes_nothing_but_the_seq():
    log = MemoryLog.running()
    before = log.state

    log.append(events.Problem(run_id="run-0", message="A server is slow."))

    assert log.state == before._replace(seq=before.seq + 1)


def test_a_log_folds_to_the_same_state_wherever_it_is_split():
    log = MemoryLog.running()
    found, _, _ = log.call(use("find"), use("refund"), use("ask"), verdicts={2: FORM})
    log.apply(changes.start_calls)
    log.send("Hurry")
    log.answer(found, "Found")
    log.apply(changes.cancel)
    log.send("Go on")
    log.apply(changes.claim)
    log.reply(SIGNED, "Done")

    for split in range(len(log.rows)):
        earlier = fold(State(), log.rows[:split])
        assert fold(earlier, log.rows[split:]) == log.state
        assert earlier == fold(State(), log.rows[:split]), "folding must not change its input"
        assert earlier.history_bytes == sum(turn.size for turn in earlier.history)
