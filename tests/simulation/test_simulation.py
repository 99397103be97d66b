"""`SIMULATION_HISTORIES=1000 pytest -s tests/simulation` is the long mode. See docs/development.md."""

import math
import os
import secrets
import sys
from collections import Counter
from contextlib import closing
from itertools import count, cycle

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from roost.testing import ScriptedModel
from simulation import rewind
from simulation.machine import Sessions
from simulation.site import FIRST, OTHER_FORMAT, OTHER_PROMPT, WITH_FALLBACKS, Site
from simulation.story import MESSAGES
from simulation.world import DAY, FuseBurnt
from support.client import FORMATS
from support.server import Server

LONG = int(os.environ.get("SIMULATION_HISTORIES", 0))
SEED = int(os.environ.get("SIMULATION_SEED", secrets.randbits(32) if LONG else 1))
# A simulation that no longer gets this far would pass, and prove nothing.
MILESTONES = {
    "allowed call",
    "client_tool_dispatched",
    "context_compacted",
    "input_resolved",
    "run_cancelled",
    "run_completed",
}
OF_RANDOM_HISTORIES = {
    *("crash", "deletion", "run_failed", "edited call", "allowance_granted", "edited fork", "replay_planned"),
    *("rebuilt request", "budget reached", "search hit"),
}
OF_APPROVALS = {
    *("edited call", "edit told", "refused edit", "waived by allowance", "allowance_revoked"),
    *("waived by condition", "true condition", "failed condition"),
}
OF_REWINDING = {
    *("fork at a reply", "edited fork", "fork of an open call", "recorded result", "completed replay"),
    *("rebuilt request", "budget reached", "search hit", "deletion"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("roost"))
    try:
        with ScriptedModel() as model:
            made = Site(server, model)
    finally:
        server.stop()
    with closing(made):
        yield made


def play(machine, histories, moves, number=SEED):
    print(f"SIMULATION_SEED={number}")
    chosen = settings(
        max_examples=histories,
        stateful_step_count=moves,
        phases=[Phase.generate, Phase.shrink] if LONG else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(machine), settings=chosen)


@pytest.mark.timeout(0 if LONG else 600)
def test_no_history_breaks_an_invariant(site):
    reached = Counter()

    for number in range(SEED, SEED + 3):  # any change to the code changes which histories a seed gives
        play(lambda: Sessions(site, reached), LONG or 25, 80 if LONG else 30, number)
        if set(+reached) >= MILESTONES | OF_RANDOM_HISTORIES:
            break

    print(dict(reached.most_common()))
    assert not (MILESTONES | OF_RANDOM_HISTORIES) - set(+reached)


def begin(moves, format):
    story = moves.world.open_session((format, "roomy"))
    moves.app_joins(0, None, None)
    moves.world.send(story)
    moves.world.commit()
    return story


def a_full_day(moves):
    moves.model_replies(0, ["free", "gated", "gated", "ask", "click"], "thinking", None)
    moves.send_or_steer(0, "odd", None)
    moves.tool_ends(0, "pause", None)
    moves.decide(0, ["allow", "deny"], None)
    moves.tool_ends(0, "secret", None)
    moves.answer_form(1, False, None)
    moves.tool_ends(0, "result", None)
    moves.app_acts(0, "acks", None)
    moves.app_acts(0, "answers", None)
    moves.time_passes(DAY, None)
    moves.window_overflows(0, [], None)
    moves.model_replies(0, [], "plain", None)  # the summary
    moves.model_replies(0, ["free", "gated"], "plain", None)
    moves.stop(0, None, True)
    moves.stop(0, 0, True)
    moves.model_replies(0, [], "plain", None)  # its write is queued behind the stop's
    moves.model_replies(0, [], "plain", None)


def a_day_of_second_thoughts(moves):
    moves.model_replies(0, ["gated", "small refund", "large refund", "refund"], "thinking", None)
    moves.decide(0, ["bad edit", "edit for the session"], None)
    moves.tool_ends(1, "result", None)
    moves.fork(0, 0, False, OTHER_PROMPT, None)  # one call has ended, one runs and two wait
    moves.delete(1, None)
    moves.set_budget(0, "workspace", "cost", 0, None)
    moves.stop(0, None, True)
    moves.raise_budgets(None)
    moves.model_replies(0, ["gated"], "plain", None)
    moves.revoke(0, None)
    moves.replay(0, FIRST, 0, None)
    moves.fork(0, 1, True, None, None)
    moves.delete(0, None)
    moves.model_replies(0, ["gated"], "plain", None)  # to the replay
    moves.time_passes(12, None)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("day", "milestones"),
    [
        (a_full_day, MILESTONES | {"client_tool_acked", "resumed call"}),
        (a_day_of_second_thoughts, OF_APPROVALS | OF_REWINDING),
    ],
    ids=["a full day", "second thoughts"],
)
def test_a_crash_after_any_commit_breaks_no_invariant(site, day, milestones):
    for commits in count(1):
        moves = Sessions(site, reached := Counter())
        with closing(moves.world) as world:
            story = begin(moves, "anthropic")
            world.fuse = commits
            try:
                day(moves)
                world.fuse = math.inf
                world.recover()
                break
            except FuseBurnt:
                world.fuse = math.inf
            print(f"Crashing after commit {commits}, at seq {len(story.rows)}")
            world.crash(unheard=False, comes_back=False)
            world.recover()

    assert not milestones - set(+reached)


def test_a_replay_that_crashes_at_every_reply_gets_every_recorded_result(site):
    moves = Sessions(site, reached := Counter())
    with closing(moves.world) as world:
        story = begin(moves, "openai_responses")
        a_full_day(moves)
        moves.replay(0, OTHER_FORMAT, 0, None)
        replay = world.stories[-1]
        for _ in story.of("message_assistant"):
            world.crash(unheard=False, comes_back=False)
            world.commit()
            moves.repeat_the_original(replay)
            world.commit()
        assert not replay.run_id
        world.recover()

    assert reached["recorded result"] == len(story.of("tool_call")) > 0


def fork_at_every_message(world, story):
    """While all that was open still is. The provider judges each request, as it does everywhere here."""
    world.bury_old()
    world.lift_budgets()
    others = cycle([OTHER_PROMPT, OTHER_FORMAT])
    for place, message in enumerate([] if story.deleted else story.of(*MESSAGES)):
        for version in (None, next(others)):
            world.fork(story, message, edit=place % 3 == 2, version=version)
            world.commit()
            fork = world.stories[-1]
            assert fork.origin.new.seq == message["seq"]
            if not fork.run_id:
                world.send(fork)
                world.commit()
            while asking := world.asking(fork):
                asking[0].reply(asking[0].name)
                world.commit()
            assert fork.rows[-1]["type"] == "run_completed", fork
            rewind.check_rebuilt(world, fork, fork.of("message_assistant")[-2:])
            world.ask(fork, "deleting.session")
            world.commit()
            world.forget(fork)


@pytest.mark.parametrize("version", [OTHER_PROMPT, OTHER_FORMAT])
def test_a_fork_of_a_fork_knows_which_version_wrote_what_was_copied_twice(site, version):
    moves = Sessions(site, Counter())
    with closing(moves.world) as world:
        begin(moves, "anthropic")
        moves.model_replies(0, ["forbidden"], "thinking", None)
        moves.model_replies(0, [], "thinking", None)
        moves.fork(0, 0, False, version, None)
        fork_at_every_message(world, world.stories[-1])


class ForkedEverywhere(Sessions):
    def teardown(self):
        with closing(self.world) as world:
            if sys.exc_info()[0] is None and world.living:
                fork_at_every_message(world, max(world.living, key=lambda story: len(story.rows)))


@pytest.mark.timeout(0 if LONG else 600)
def test_a_fork_at_any_message_yields_a_request_that_the_provider_accepts(site):
    reached = Counter()

    for format in FORMATS:
        moves = Sessions(site, reached)
        with closing(moves.world) as world:
            story = begin(moves, format)
            a_full_day(moves)
            moves.send_or_steer(0, "none", None)
            moves.provider_fails(0, "content filter", 1)
            moves.send_or_steer(0, "none", None)
            moves.model_replies(0, ["free", "gated", "ask", "click"], "thinking", None)
            moves.send_or_steer(0, "none", None)
            fork_at_every_message(world, story)
    play(lambda: ForkedEverywhere(site, reached), LONG // 10 or 5, 40 if LONG else 20)

    print(dict(reached.most_common()))
    forked = {"run_cancelled", "run_failed", "context_compacted", "input_withheld", "client_tool_failed"}
    points = {
        "fork at a reply",
        "fork at a client message",
        "fork at a steer message",
        "fork of an open call",
    }
    assert not {*(f"forked {kind}" for kind in forked), *points, "edited fork"} - set(+reached)


@pytest.mark.parametrize("format", FORMATS)
def test_a_tool_loop_goes_through_each_fallback_and_a_crash_and_returns(site, format):
    reached = Counter()
    moves = Sessions(site, reached)
    try:
        moves.begin((format, WITH_FALLBACKS), False, 1, ["forbidden"], "thinking", None)
        moves.models_go_down(0, 1, ["forbidden"], None)
        moves.models_go_down(0, 2, ["forbidden"], None)
        moves.world.crash(unheard=False, comes_back=False)
    finally:
        moves.teardown()

    (story,) = moves.world.stories
    writers = [reply.get("fallback", {}).get("index") for reply in story.of("message_assistant")]
    assert writers[:4] == [None, 0, 1, None]
    assert reached["rebuilt request"] >= 4
