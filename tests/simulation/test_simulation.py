"""`SIMULATION_HISTORIES=5000 pytest tests/simulation` is the long mode: longer histories, from a new seed."""

import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from simulation.machine import Sessions
from simulation.site import Site

LONG = int(os.environ.get("SIMULATION_HISTORIES", 0))


@pytest.fixture
def site(own_roost, model):
    made = Site(own_roost(), model)
    yield made
    made.close()


@pytest.mark.timeout(0 if LONG else 600)
def test_no_history_breaks_an_invariant(site):
    reached = Counter()
    chosen = settings(
        max_examples=LONG or 100,
        stateful_step_count=80 if LONG else 40,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    def machine():
        return Sessions(site, reached)

    run_state_machine_as_test(machine if LONG else seed(1)(machine), settings=chosen)
    print(dict(reached.most_common()))
