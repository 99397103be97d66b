"""Which step comes next."""

from roost.engine import changes
from roost.engine.decide import AwaitResults, CallModel, Rest, StartCalls, StartRun, decide
from roost.engine.state import Run
from roost.engine.waits import approvals, forms
from roost.protocol.sessions import Allow
from support.rows import AIKO, DEADLINES, FORM, NOW, MemoryLog, use


def test_a_plain_turn_starts_calls_the_model_and_rests():
    log = MemoryLog()
    assert decide(log.state) == Rest()

    log.send("Hello")
    assert decide(log.state) == StartRun()

    log.apply(changes.claim)
    assert decide(log.state) == CallModel(Run("run-0", started=True))

    log.reply("Hi")
    assert decide(log.state) == Rest()


def test_the_model_is_called_again_only_when_every_call_has_its_result():
    log = MemoryLog.running()
    first, second = log.call(use("find"), use("find"))
    assert decide(log.state) == StartCalls()

    log.apply(changes.start_calls)
    log.answer(first, "First")
    assert decide(log.state) == AwaitResults()

    log.answer(second, "Second")
    assert decide(log.state) == CallModel(Run("run-0", started=True, model_calls=1))


def test_a_message_that_the_reply_did_not_see_gets_another_reply_in_the_same_run():
    log = MemoryLog.running()
    seen_seq = log.state.seq
    log.send("One more thing")

    log.reply("Hi", seen_seq=seen_seq)

    assert decide(log.state) == CallModel(Run("run-0", started=True, model_calls=1))


def test_calls_that_are_refused_go_straight_back_to_the_model():
    log = MemoryLog.running()

    log.call(use("erase"), use("made_up"), use("find"), verdicts={2: "The arguments do not fit."})

    assert isinstance(decide(log.state), CallModel)


def test_a_call_that_waits_for_approval_does_not_hold_up_the_others():
    log = MemoryLog.running()
    _, found = log.call(use("refund"), use("find"))
    assert decide(log.state) == StartCalls()

    [started] = log.apply(changes.start_calls)
    assert (started.call_id, decide(log.state)) == (found, AwaitResults())

    log.answer(found, "Found")
    assert decide(log.state) == Rest()


def test_an_allowed_call_starts_while_another_is_still_running():
    log = MemoryLog.running()
    refund, _ = log.start(use("refund"), use("find"))

    log.apply(approvals.resolve, refund, Allow(decision="allow"), None, NOW, AIKO)

    assert decide(log.state) == StartCalls()


def test_a_message_does_not_end_a_wait():
    log = MemoryLog.running()
    log.call(use("refund"))

    log.send("Are you there?")

    assert decide(log.state) == Rest()


def test_a_form_keeps_the_runner_only_if_its_tool_is_still_running():
    running, paused = MemoryLog.running(), MemoryLog.running()

    for log, memo in ((running, None), (paused, {"step": 1})):
        [call] = log.start(use("find"))
        log.apply(forms.pause, call, FORM, memo, DEADLINES.form)

    assert (decide(running.state), decide(paused.state)) == (AwaitResults(), Rest())


def test_a_call_that_was_running_in_a_crash_is_not_started_again():
    log = MemoryLog.running()
    log.start(use("find"))

    log.apply(changes.claim)

    assert isinstance(decide(log.state), CallModel)
    assert log.texts_for_model()[-1] == changes.INTERRUPTED


def test_a_stopped_run_rests_even_with_an_unread_message():
    log = MemoryLog.running()
    log.start(use("find"))
    log.send("Hurry")

    log.apply(changes.cancel)

    assert (decide(log.state), len(log.state.unread)) == (Rest(), 1)
