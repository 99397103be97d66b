"""The promises. Each check takes a session's story and its final log, and yields what is wrong."""

from collections import Counter

from support.client import RUN_ENDS, text_of


def violations(ledger, logs):
    found = [f"surprise: {surprise}" for surprise in ledger.surprises]
    found += [f"unapproved: {key} ran with no allow" for key in ledger.unapproved]
    for name, story in ledger.stories.items():
        for check in (_messages, _decisions, _calls, _runs, _stream):
            found += [f"{wrong} (session {name})" for wrong in check(story, logs[name])]
    return found


def of_type(log, *types):
    return [event for event in log if event["type"] in types]


def is_unknown(result):
    return result["is_error"] and text_of(result).startswith("Outcome unknown: the server restarted")


def _messages(story, log):
    logged = [text_of(event) for event in of_type(log, "message_user")]
    if logged != story.acknowledged:
        yield f"message: the log {_difference(logged, story.acknowledged)}"
    if story.shown_to_model != story.acknowledged:
        yield f"message: the model's last request {_difference(story.shown_to_model, story.acknowledged)}"
    read_up_to = max((reply["seen_seq"] for reply in of_type(log, "message_assistant")), default=0)
    if unread := [text_of(event) for event in of_type(log, "message_user") if event["seq"] > read_up_to]:
        yield f"message: no reply has seen {unread}"


def _decisions(story, log):
    logged = {event["call_id"]: event["decision"] for event in of_type(log, "approval_resolved")}
    for call_id, decision in story.decisions.items():
        if logged.get(call_id) != decision:
            yield f"decision: {decision} of {call_id} is logged as {logged.get(call_id)}"


def _calls(story, log):
    executions = Counter(story.executed)
    keys = {call["call_id"]: call["arguments"]["key"] for call in of_type(log, "tool_call")}
    results = of_type(log, "tool_result")
    yield from (f"twice: {key} ran {times} times" for key, times in executions.items() if times > 1)
    yield from (f"call: {key} ran but is not in the log" for key in executions.keys() - keys.values())
    if (answered := sorted(result["call_id"] for result in results)) != sorted(keys):
        yield f"call: the list of results {_difference(answered, sorted(keys))}"
    for result in results:
        key = keys.get(result["call_id"])
        if is_unknown(result) or story.decisions.get(result["call_id"]) == "deny":
            continue
        if text_of(result) != f"Did {key}." or not executions[key]:
            yield f"call: {key} ran {executions[key]} times, and its result is {text_of(result)!r}"


def _runs(story, log):
    ends = Counter(end["run_id"] for end in of_type(log, *RUN_ENDS))
    for queued in of_type(log, "run_queued"):
        if (times := ends[queued["run_id"]]) != 1:
            yield f"stuck: the run queued at {queued['seq']} ended {times} times"
    yield from (f"failed: {failed['error']}" for failed in of_type(log, "run_failed"))


def _stream(story, log):
    if story.streamed != log:
        got, expected = ([event["seq"] for event in events] for events in (story.streamed, log))
        yield f"reader: its stream {_difference(got, expected)}"


def _difference(got, expected):
    lacks, extra = Counter(expected) - Counter(got), Counter(got) - Counter(expected)
    found = [f"{how} {list(which)[:5]}" for how, which in (("lacks", lacks), ("has extra", extra)) if which]
    return " and ".join(found) or "differs in order or content"
