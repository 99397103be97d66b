"""What docs/guides/approvals.md and docs/guides/webhooks.md promise."""

from functools import partial

from roost.features.inbox import inbox
from roost.protocol.sessions import Allow
from simulation.broken import require
from simulation.story import SHORTENING, deadline
from simulation.tools import ASKING, CONDITION, MOST_YEN

promised = partial(require, which="docs/guides/approvals.md")
TOPICS = ("approval_requested", "input_requested", "run_completed", "run_failed")


def _waiver(story, called):
    """Why the call that was just logged need not ask."""
    tool = called["name"].rpartition("__")[2]
    if tool == "refund" and called["arguments"].get("yen", MOST_YEN + 1) <= MOST_YEN:
        return "condition"
    return "allowance" if tool in story.allowances.values() else None


def check_call(world, story, row):
    if waived := row.get("waived_by"):
        world.reached[f"waived by {waived}"] += 1
        promised(waived == _waiver(story, row), otherwise=f"a call was waived by no {waived}")


def check_asking(world, story, row):
    waiver = _waiver(story, story.calls[row["call_id"]][0])
    promised(not waiver, otherwise=f"a call asks in spite of its {waiver}")
    if row["tool"] == "refund":
        fails = "yen" not in row["arguments"]
        world.reached["failed condition" if fails else "true condition"] += 1
        says = (row.get("condition"), "condition_error" in row)
        promised(says == (CONDITION, fails), otherwise="an approval does not say what its condition gave")


def check_execution(world, story, execution):
    called = story.calls[execution.call_id][0]
    approved = called["arguments"]
    if execution.tool in ASKING and "waived_by" not in called:
        world.reached["allowed call"] += 1
        rows = story.about(execution.call_id, "approval_requested", "approval_resolved")
        require([row.get("decision") for row in rows] == [None, "allow"], 5, "a gated call ran unallowed")
        require(rows[0]["arguments"] == approved, 5, "a person was shown other arguments than the model's")
        approved = rows[1].get("arguments", approved)
        world.reached["edited call"] += "arguments" in rows[1]
    require(execution.arguments == approved, 5, "what ran is not what was approved")


def check_decided(story, call_id, decision):
    """`decision` was acknowledged."""
    if not isinstance(decision, Allow):
        return
    [resolved] = story.about(call_id, "approval_resolved")
    promised(resolved.get("arguments") == decision.arguments, otherwise="the log lacks a person's arguments")
    promised(isinstance(resolved.get("arguments", {}).get("what", ""), str), otherwise="a bad edit was taken")
    tool, before = story.about(call_id, "approval_requested")[0]["tool"], resolved["seq"]
    revoked = {row["allowance_id"] for row in story.of("allowance_revoked") if row["seq"] < before}
    grants = [row for row in story.of("allowance_granted") if row["allowance_id"] not in revoked]
    had_one = any(row["tool"] == tool and row["seq"] < before for row in grants)
    granted = [row["tool"] for row in grants if row["allowance_id"] == call_id]
    expected = [tool] if decision.scope == "session" and not had_one else []
    promised(granted == expected, otherwise=f"a decision for the {decision.scope} allowed {granted}")


def check_request(world, exchange):
    story, sent = exchange.story, exchange.request.transcript
    shortened = max((row["seq"] for row in story.of(*SHORTENING)), default=0)
    for row in story.of("approval_resolved"):
        if "arguments" in row and row["seq"] > shortened:
            world.reached["edit told"] += 1
            told = any(entry[0] == "result" and row["arguments"]["what"] in entry[1] for entry in sent)
            promised(told, otherwise="the model was not told of an edit")
            own = story.calls[row["call_id"]][0]["arguments"]
            kept = any(entry[0] == "call" and entry[2] == own for entry in sent)
            promised(kept, otherwise="an edit changed the model's own call")


def check_inbox(world):
    """It is read, two to a page, whenever it should have changed."""
    waiting = sorted(
        (deadline(row), story.id, call_id, row["seq"])
        for story in world.living
        for call_id, row in story.waits.items()
        if row["type"] in ("approval_requested", "input_requested") and deadline(row) > world.clock.now()
    )
    if waiting == world.inbox:
        return
    world.inbox, items, after = waiting, [], None
    while True:
        page = world.site.read(inbox.page, world.caller.workspace_id, 2, after)
        promised(page.total == len(waiting), otherwise=f"the inbox counts {page.total} of {len(waiting)}")
        items += page.items
        if not (after := page.next_cursor):
            break
    listed = [(each.event.expires_at, each.session_id, each.event.call_id, each.event.seq) for each in items]
    promised(listed == waiting, otherwise=f"the inbox has {listed}, and what waits is {waiting}")


def check_deliveries(world, story):
    """After every commit, so a delivery can be neither later than its event nor earlier."""
    query = """SELECT webhook_id, CAST(body AS TEXT) ->> '$.type', CAST(body AS TEXT) ->> '$.data.seq'
        FROM deliveries WHERE session_id = ?"""
    queued = sorted(world.site.witness.execute(query, [story.id.hex]))
    news = [] if story.deleted or story.is_replay else story.own(*TOPICS)
    due = sorted(
        (webhook, topic, row["seq"])
        for row in news
        for webhook, topics in world.site.webhooks.items()
        if (topic := row["type"].replace("_", ".")) in topics
    )
    require(queued == due, "docs/guides/webhooks.md", f"the deliveries are {queued}, and should be {due}")
