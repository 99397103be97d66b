from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.settings import MIB
from roost.testing import ScriptedModel
from support.abuse import ABUSES, Abuse
from support.floods import cap_memory, peak_memory


@pytest.mark.timeout(300)
def test_under_a_memory_cap_each_abuse_leaves_its_own_session_and_another_answering(own_roost):
    """`benchmarks.abuse` does the same at a hundred times the size, and times it."""
    roost = own_roost()
    cap_memory(roost)
    with (
        ScriptedModel() as model,
        ScriptedModel(respond=lambda _: "Here.") as other_model,
        ThreadPoolExecutor(1) as beside,
    ):
        abuse, other = Abuse(roost, model, size=0.1), roost.agent(other_model)

        for act in ABUSES:
            abuse.begin()
            acting = beside.submit(act, abuse)
            assert roost.session(other).ask("Still there?") == "Here."
            acting.result()
            abuse.check_session_answers()

    assert peak_memory(roost) < 500 * MIB
