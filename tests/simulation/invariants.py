"""The invariants of docs/architecture.md, by their numbers there. The world says when each can be checked."""

import re
from itertools import takewhile

from roost.db.faults import StorageFault
from roost.protocol.errors import Conflict, InvalidRequest, NotFound
from roost.runner.recovery import TRIES_TOGETHER
from simulation import approvals, budgets, rewind, search
from simulation.broken import require
from simulation.provider import BROKEN_OFF
from simulation.site import VAULT_SECRET
from simulation.story import SHORTENING, deadline
from simulation.tools import ASKING, MISFIT, Planted
from support.client import RUN_ENDS, text_of

# After these rows, the model may be sent less than it was, or something else.
REWRITING = (*SHORTENING, "tools_listed", "thinking_dropped", "input_deferred")
MOST_TRIES = 5


def _keeps_secrets(world, text, place):
    require(VAULT_SECRET not in text and world.site.provider_key not in text, 10, f"a secret is in {place}")


# When rows are committed


def check_growth(story, bodies):
    require(bodies[: len(story.bodies)] == story.bodies, 1, "a committed row was changed or lost")


def check_deletion(world, story):
    asked = any(ask.story is story and ask.action == "deleting.session" for ask in world.asks)
    require(asked, 1, "a log is gone, though nobody deleted its session")


def check_untouched(story, bodies):
    require(bodies == story.bodies, "docs/guides/replays.md", "a fork or a replay changed another session")


def check_row(world, story, row, open_run):
    """`row` is the last of the story, and `open_run` is the run that was open before it."""
    require(row["seq"] == len(story.rows), 2, "seq has a gap or a repeat")
    if row["type"] == "run_queued":
        require(open_run is None, 3, "two runs are open")
    elif row.get("run_id"):
        require(row["run_id"] == open_run, 3, f"{row['type']} was written for a run that is not open")
    _keeps_secrets(world, str(row), "the log")
    require(BROKEN_OFF not in str(row), 11, "part of a broken reply was stored")
    if row["type"] in RUN_ENDS:
        number = 9 if row["type"] == "run_cancelled" else 7
        require(not story.open_calls and not story.waits, number, "a run ended with a call unanswered")
    if row["seq"] > story.inherited:  # the others are compared with the original's
        _check_news(world, story, row)


def _check_news(world, story, row):
    match row["type"]:
        case "message_assistant":
            _check_reply(world, story, row)
        case "context_compacted":
            _check_summary(world, story, row)
        case "tool_call":
            require(len(story.calls[row["call_id"]]) == 1, 5, "two calls have one id")
            approvals.check_call(world, story, row)
        case "approval_requested":
            approvals.check_asking(world, story, row)
        case "tool_result" if story.is_replay:
            rewind.check_replayed_result(world, story, row)
        case "tool_result":
            _check_result(world, story, row)
        case "approval_resolved":
            _check_decision(world, story, row)
        case "run_completed":
            seen = story.of("message_assistant")[-1]["seen_seq"]
            require(story.of("message_user")[-1]["seq"] <= seen, 6, "a run completed with a message unread")
        case "run_failed" if row["code"] == "budget_reached":
            budgets.check_failure(world, story)
        case "run_failed":
            given_up = "crashed" in row["error"] and world.crashes > MOST_TRIES
            require(row["code"] != "internal" or given_up, 7, "a run failed inside Roost")


def _check_reply(world, story, row):
    earlier = story.of("message_assistant")[:-1]
    built_at = story.rows[-2].get("built_at_seq", row["seen_seq"])  # later, if messages were deferred
    require(not earlier or earlier[-1]["seq"] <= built_at, 3, "two replies answer the same turn")
    require(not story.open_calls, 6, "the model was asked while calls were open")
    if not (named := re.search(r"<reply \d+>", text_of(row))):
        return
    exchange = world.exchanges[named[0]]
    require(exchange.run_id == row["run_id"], 3, "a reply was written into a later run")
    require(row["message"]["model"] == exchange.model[1], 3, "a reply names a model that did not write it")
    if used := row.get("fallback"):
        world.reached[f"fallback {used['index']}"] += 1
        is_explained = len(used["passed_over"]) == used["index"] + 1
        require(is_explained, "docs/guides/agents.md", "a model was passed over with no reason given")
    for said in story.of("message_user"):
        was_sent = re.match(r"<message \d+>", text_of(said))[0] in exchange.text
        if said["seq"] > row["seen_seq"]:
            require(not was_sent, 6, "seen_seq leaves out a message that the model read")
        elif not was_sent:
            is_old = earlier and said["seq"] <= earlier[-1]["seen_seq"]
            excuses = story.of(*SHORTENING) if is_old else story.of("input_withheld")
            require(
                any(each["seq"] > said["seq"] for each in excuses), 6, "a message never reached the model"
            )


def _check_summary(world, story, row):
    require(not story.open_calls, 7, "a summary was written while calls were open")
    if not (named := re.search(r"<reply \d+>", row["summary"])):
        return
    exchange = world.exchanges[named[0]]
    require(exchange.is_for_summary and exchange.run_id == row["run_id"], 3, "a summary came from elsewhere")
    if earlier := story.of("context_compacted")[:-1]:
        require(_carries(exchange, story, earlier[-1]), 6, "a summary was written without the one before it")


def _carries(exchange, story, compacted):
    named = re.search(r"<reply \d+>", compacted["summary"])
    trimmed = any(row["seq"] > compacted["seq"] for row in story.of("context_trimmed"))
    return not named or trimmed or named[0] in exchange.text


def _check_result(world, story, row):
    call_id, text = row["call_id"], text_of(row)
    require(len(story.about(call_id, "tool_result")) == 1, 4, "a call has two results")
    own = [each for each in world.executions if each.call_id == call_id]
    if named := re.search(r"<output \d+>", text):
        require(own and named[0] == own[-1].name, 4, "a call has another's result")
    elif own and not (own[-1].ended == "nothing" and "nothing" in text):
        require("unknown" in text and row["is_error"], 4, f"a call that ran was answered: {text}")


def _check_decision(world, story, row):
    asked, *decisions = story.about(row["call_id"], "approval_requested", "approval_resolved")
    require(len(decisions) == 1, 5, "an approval was decided twice")
    if "resolved_by" in row:
        require(world.clock.now() < deadline(asked), 5, "an approval was decided after its deadline")
    else:
        require(row["decision"] == "deny", 5, "a call was allowed by nobody")
        require(world.clock.now() >= deadline(asked), 5, "an approval expired early")


def check_commit(world, story):
    select, key = world.site.witness.execute, [story.id.hex]
    head = select("SELECT last_seq, status, waiting_for FROM sessions WHERE id = ?", key).fetchone()
    waits = select(
        "SELECT call_id FROM waits WHERE session_id = ? AND expires_at IS NOT NULL", key
    ).fetchall()
    approvals.check_deliveries(world, story)
    if story.deleted:
        require(head is None and not waits, 9, "a deleted session has rows")
        return
    kinds = {wait["type"] for wait in story.waits.values()}
    waiting_for = (
        "approval" if "approval_requested" in kinds else "input" if "input_requested" in kinds else None
    )
    expected = (len(story.rows), "active" if story.run_id else "idle", waiting_for)
    require(head == expected, 2, f"the session's row says {head}, and its log {expected}")
    require(sorted(story.waits) == sorted(each for (each,) in waits), 2, "the waits differ from the log")
    for call_id in story.open_calls:
        called, *later = story.calls[call_id]
        must_ask = called["name"].endswith(ASKING) and "waived_by" not in called
        require(later or not must_ask, 5, "a gated call did not ask at once")
    if story.is_replay:
        rewind.check_replay(story)
    budgets.note(world, story)


# When a server reaches out


def check_execution(world, execution):
    story = next(story for story in world.stories if story.id == execution.session_id)
    rewind.check_execution(story, execution)
    call_id = execution.call_id
    earlier = [each for each in world.executions if each.call_id == call_id]
    if earlier:
        is_asked_for = earlier[-1].ended == "pause" and execution.resumed
        require(is_asked_for, 4, f"{execution.tool} ran twice")
        world.reached["resumed call"] += 1
    require(
        len(story.about(call_id, "call_started")) > len(earlier), 4, "a call ran before its start was kept"
    )
    require(execution.tool != "forbidden", 5, "a forbidden tool ran")
    approvals.check_execution(world, story, execution)


def check_request(world, node, exchange):
    require(not exchange.refusal, 7, f"{exchange.request.format} would refuse: {exchange.refusal}")
    _keeps_secrets(world, str(exchange.request.body), "a model request")
    story = exchange.story
    budgets.check_request(world, exchange)
    if exchange.is_for_summary or exchange.is_stale:
        return
    approvals.check_request(world, exchange)
    for compacted in story.of("context_compacted")[-1:]:
        require(_carries(exchange, story, compacted), 6, "the summary did not reach the model")
    *earlier, _ = (e for e in world.exchanges.values() if e.story is story and not e.is_for_summary)
    to_same_model = [each for each in earlier if each.model == exchange.model]
    if not to_same_model or (last := to_same_model[-1]).is_stale:
        return
    if not any(row["type"] in REWRITING for row in story.rows[last.rows_before :]):
        old, new = last.request, exchange.request
        grew = new.transcript[: len(old.transcript)] == old.transcript
        same = (new.system, new.body.get("tools")) == (old.system, old.body.get("tools"))
        require(grew and same, 8, f"{new.transcript} does not extend {old.transcript}")
    tries = [each for each in earlier if each in node.provider.exchanges and each.run_id == exchange.run_id]
    in_a_row = takewhile(lambda each: not each.whole, reversed(tries))
    if sum(each.model == exchange.model for each in in_a_row) >= MOST_TRIES:
        # A failed commit interrupts the run, and its tries begin again.
        require(node.database.has_failed, 7, "a sixth try")


# When a request is answered


def check_answer(world, ask):
    story = ask.story
    if error := ask.task.exception():
        if isinstance(error, InvalidRequest) and ask.leaves.get("arguments") == MISFIT:
            world.reached["refused edit"] += 1
        elif not isinstance(error, Conflict | NotFound | StorageFault):
            raise error
        require(not any(_fits(row, ask) for row in story.of("message_user")), 1, "a refused message was kept")
    elif ask.action == "deleting.session":
        require(story.deleted, 1, "a deletion was acknowledged and not kept")
    elif ask.action in ("fork", "replay"):
        is_kept = any(each.id == ask.task.result().id for each in world.stories)
        require(is_kept, 1, f"a {ask.action} was acknowledged and not kept")
    elif ask.action == "budget":
        pass  # it leaves no row, and shows in which model calls begin
    elif ask.leaves["type"] == "run_cancelled":
        stopped = ask.task.result().run_id
        ended = any(row["run_id"] == str(stopped) for row in story.of("run_cancelled"))
        require(ended or not stopped or story.deleted, 9, "Stop was acknowledged, and the run goes on")
    elif not story.deleted:  # perhaps in the same commit
        require(any(_fits(row, ask) for row in story.rows), 1, f"acknowledged and not kept: {ask.leaves}")
        if ask.action == "sessions.resolve":
            approvals.check_decided(story, *ask.arguments)


def _fits(row, ask):
    def within(part, whole):
        if isinstance(part, dict) and isinstance(whole, dict):
            return all(within(value, whole.get(key)) for key, value in part.items())
        return part == whole

    return ask.leaves and within(ask.leaves, row)


# Whenever a server waits


def check_moment(world):
    while world.output.records:
        record, text = world.output.records.pop()
        _keeps_secrets(world, text, "the server's log")
        if "is set aside" in text:
            world.set_aside.add(record.args[0])
        crash_loop = world.crashes > MOST_TRIES and ("kept crashing" in text or "is set aside" in text)
        planted = Planted.__name__ in text or crash_loop
        require(record.levelname != "ERROR" or planted, 7, f"the server logged: {text}")
    rows = sum(len(story.rows) for story in world.stories)
    require(world.node.folded <= 3 * rows + 30, 12, f"{world.node.folded} rows were folded, of {rows}")
    approvals.check_inbox(world)
    for story in world.stories:
        committed = [(seq, story.bodies[seq - 1]) for seq in story.on_wire]
        if not story.deleted:
            is_prefix = story.streamed == committed[: len(story.streamed)]
            require(is_prefix, 1, "a stream has a gap, a repeat or an uncommitted event")
        if story.stream and not story.contested:
            _check_promptness(world, story, committed)


def _check_promptness(world, story, committed):
    node = world.node
    asking = [each for each in node.provider.exchanges if each.story is story and not each.closed]
    running = {e.call_id for e in node.tools.executions if e.session_id == story.id and not e.ended}
    if story.deleted:
        require(not asking and not running, 9, "a deleted session is still at work")
        require(story.stream.done(), 9, "a deleted session's stream is open")
        return
    require(story.streamed == committed, 11, "a reader is kept waiting")
    require(len(asking) <= 1, 3, "a session asks the model twice at once")
    require(all(each.run_id == story.run_id for each in asking), 9, "a model call outlives its run")
    require(running <= set(story.open_calls), 9, "a tool outlives its call")
    # A run waits after a failed commit, and for its turn after repeated crashes.
    if world.is_quiet and not node.database.has_failed and world.crashes <= TRIES_TOGETHER:
        idle = set(story.open_calls) - running - set(story.waits)
        require(not idle, 5, "a call that is free to run is not running")


# Once the faults have ended


def check_end(world):
    for story in world.living:
        if story.is_replay:
            rewind.check_replay_ended(world, story)
        else:
            require(story.of(*RUN_ENDS)[-1]["type"] == "run_completed", 7, "the session no longer answers")
        rewind.check_files(world, story)
        rewind.check_rebuilt(world, story, story.of("message_assistant"))
    search.check_end(world)
    query = "SELECT details ->> 'model_call_id' FROM usage WHERE kind = 'llm_tokens'"
    billed = [each for (each,) in world.site.witness.execute(query)]
    logged = {
        row["message"]["model_call_id"] for story in world.stories for row in story.of("message_assistant")
    }
    require(len(set(billed)) == len(billed), 3, "a model call was counted twice")
    require(logged <= set(billed) and len(billed) >= len(world.billable), 3, "usage was not recorded")
