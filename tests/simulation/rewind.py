"""What docs/guides/replays.md promises of forks and replays, and that a request can be rebuilt."""

import re
from dataclasses import dataclass
from functools import partial

import orjson

from roost.features.exports import model_requests
from roost.features.replays import replays
from roost.protocol.rewind import NewFork, NewReplay
from roost.tools import long_results
from simulation.broken import require
from simulation.story import MESSAGES, Story
from support.client import RUN_ENDS, text_of

promised = partial(require, which="docs/guides/replays.md")


@dataclass(frozen=True)
class Origin:
    """What a fork or a replay was asked to be."""

    story: Story  # the original, as it was then
    new: NewFork | NewReplay
    version: int


def _results(story):
    return {row["call_id"]: (row["content"], row["is_error"]) for row in story.of("tool_result")}


def check_birth(world, story):
    """Of a fork or a replay, at the end of the commit that made it."""
    select, key, origin = world.site.witness.execute, [story.id.hex], story.origin
    query = "SELECT version FROM agent_versions WHERE id = ?"
    [(version,)] = select(query, [story.rows[0]["agent_version_id"].replace("-", "")])
    promised(version == origin.version, otherwise=f"it is on version {version}, not {origin.version}")
    vaults = [each for (each,) in select("SELECT vault_id FROM session_vaults WHERE session_id = ?", key)]
    chosen = [] if story.is_replay else [each.hex for each in origin.new.vault_ids]
    promised(vaults == chosen, otherwise="it has other vaults than were chosen for it")
    if not story.is_replay:
        _check_fork(world, story, origin.story, origin.new)


def _check_fork(world, fork, original, new):
    message = original.rows[new.seq - 1]
    is_reply = message["type"] == "message_assistant"
    world.reached[f"fork at a {'reply' if is_reply else message['source'] + ' message'}"] += 1
    world.reached["edited fork"] += new.text is not None
    shared = new.seq if is_reply else new.seq - 1 - (message["source"] == "client")
    promised(fork.bodies[1:shared] == original.bodies[1:shared], otherwise="a fork's past is not a copy")

    said = [text_of(row) for row in original.of(*MESSAGES) if row["seq"] < new.seq]
    said.append(text_of(message) if new.text is None else new.text)
    promised([text_of(row) for row in fork.of(*MESSAGES)] == said, otherwise="a fork has other messages")
    promised(bool(fork.run_id) != is_reply, otherwise="only a fork at a person's message starts a run")

    recorded = _results(original)
    for call_id, result in _results(fork).items():
        world.reached["fork of an open call"] += call_id not in recorded
        is_right = result == recorded[call_id] if call_id in recorded else result[1]
        promised(is_right, otherwise="a call has another result in the fork")
    granted, revoked = (
        sorted(row["allowance_id"] for row in fork.of(kind))
        for kind in ("allowance_granted", "allowance_revoked")
    )
    promised(granted == revoked, otherwise="an allowance carried over")
    promised(not (fork.open_calls or fork.waits or fork.apps), otherwise="a call or an app carried over")


def check_execution(story, execution):
    promised(not story.is_replay, otherwise="a replay ran a tool")
    is_own = story.calls[execution.call_id][0]["seq"] > story.inherited
    promised(is_own, otherwise="a fork ran a call of its original")


def _heard(story):
    """The messages that some reply saw."""
    seen = max((row["seen_seq"] for row in story.of("message_assistant")), default=0)
    return [text_of(row) for row in story.of("message_user") if row["seq"] <= seen]


def check_replay(story):
    """After every commit."""
    promised(not story.open_calls and not story.waits, otherwise="a replay waits for a call")
    said = [text_of(row) for row in story.of("message_user")]
    promised(said == _heard(story.origin.story)[: len(said)], otherwise="a replay has other messages")


def check_replayed_result(world, story, row):
    def same_in(story):
        calls = story.of("tool_call")
        return [c["call_id"] for c in calls if (c["name"], c["arguments"]) == (name, arguments)]

    name, arguments = (story.calls[row["call_id"]][0][key] for key in ("name", "arguments"))
    original = story.origin.story
    results = _results(original)
    recorded = [call_id for call_id in same_in(original) if call_id in results]
    tools = story.of("tools_listed")[-1]["tools"]
    offered = [tool["model_name"] for tool in tools if tool["policy"] != "deny"]
    fits = isinstance(arguments.get("what"), str) or "questions" in arguments
    if recorded and name in offered and fits:
        world.reached["recorded result"] += 1
        call_id = recorded[min(len(same_in(story)), len(recorded)) - 1]
        edits = [
            each["arguments"] for each in original.about(call_id, "approval_resolved") if "arguments" in each
        ]
        promised(
            all(edit["what"] in text_of(row) for edit in edits), otherwise="a replay is not told of an edit"
        )
        got = (row["content"][len(edits) :], row["is_error"])
        promised(got == results[call_id], otherwise="a replay got another result")
    else:
        is_refused = row["is_error"] and "<output" not in text_of(row)
        promised(is_refused, otherwise="a replay got a result that its original never had")


def check_replay_ended(world, story):
    status = world.site.read(partial(replays.compare, with_spending=False), story.id).status
    if story.of(*RUN_ENDS)[-1]["type"] == "run_cancelled":
        promised(status == "cancelled", otherwise=f"a stopped replay is {status}")
    else:
        world.reached["completed replay"] += 1
        promised(status == "completed", otherwise=f"a replay at rest is {status}")
        promised(_heard(story) == _heard(story.origin.story), otherwise="a replay ended early")


def check_files(world, story):
    """Whichever sessions have been deleted."""
    for row in story.of("tool_result"):
        if "kept" in row:
            world.reached["copied file"] += row["seq"] <= story.inherited
            path = world.site.blobs / long_results.key(story.id, row["call_id"])
            promised(path.exists(), otherwise="the rest of a long result is gone")


def check_rebuilt(world, story, replies):
    services = world.node.services
    for row in replies:
        # A reply with no words could be that of any exchange of its run.
        named = re.search(r"<reply \d+>", text_of(row))
        ours = (each for each in world.exchanges.values() if each.whole and each.run_id == row["run_id"])
        sent = [each.request.body for each in ([world.exchanges[named[0]]] if named else ours)]
        _, body = world.look(model_requests.rebuild(services.database, services.blobs, story.id, row["seq"]))
        world.reached["rebuilt request"] += 1
        require(
            orjson.loads(body) in sent,
            "GET /v1/sessions/{id}/events/{seq}/request",
            f"the request for reply {row['seq']} is rebuilt as {body}, and was {sent}",
        )
