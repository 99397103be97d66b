"""`SIMULATION_HISTORIES=1000 pytest -s tests/simulation` is the long mode. See docs/testing.md."""

import math
import os
import secrets
from collections import Counter
from contextlib import closing
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from simulation.machine import Sessions
from simulation.site import Site
from simulation.world import DAY, FuseBurnt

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


@pytest.fixture
def site(own_roost, model):
    with closing(Site(own_roost(), model)) as made:
        yield made


@pytest.mark.timeout(0 if LONG else 600)
def test_no_history_breaks_an_invariant(site):
    print(f"SIMULATION_SEED={SEED}")
    reached = Counter()
    chosen = settings(
        max_examples=LONG or 25,
        stateful_step_count=80 if LONG else 30,
        phases=[Phase.generate, Phase.shrink] if LONG else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(seed(SEED)(lambda: Sessions(site, reached)), settings=chosen)

    print(dict(reached.most_common()))
    assert not (MILESTONES | {"crash", "deletion", "run_failed"}) - set(reached)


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


@pytest.mark.timeout(600)
def test_a_crash_after_any_commit_breaks_no_invariant(site):
    for commits in count(1):
        moves = Sessions(site, reached := Counter())
        with closing(moves.world) as world:
            story = world.open_session(("anthropic", "roomy"))
            moves.app_joins(0, None, None)
            world.send(story)
            world.commit()
            world.fuse = commits
            try:
                a_full_day(moves)
                break
            except FuseBurnt:
                world.fuse = math.inf
            print(f"Crashing after commit {commits}, at seq {len(story.rows)}")
            world.crash(unheard=False, comes_back=False)
            world.recover()

    assert not (MILESTONES | {"client_tool_acked", "resumed call"}) - set(reached)
