"""Which repeated calls are a loop. It depends on time, which only a log in memory can set."""

from datetime import timedelta

import pytest

from roost.engine import loops
from roost.engine.fold import fold
from roost.engine.state import State
from roost.protocol import events
from support.rows import NOW, MemoryLog, use


@pytest.mark.parametrize(
    ("seconds", "is_error", "is_loop"), [(9, False, True), (10, False, False), (60, True, True)]
)
def test_a_call_that_waits_and_succeeds_is_polling(seconds, is_error, is_loop):
    log = MemoryLog.running()
    for _ in range(8):
        log.reply(use("no_such_tool"))  # it is answered at once, always in the same words

    result = {"created_at": NOW + timedelta(seconds=seconds), "is_error": is_error}
    rows = (
        row.model_copy(update=result if isinstance(row, events.ToolResult) else {"created_at": NOW})
        for row in log.rows
    )

    failures = [row.code for row in loops.interrupt(fold(State(), rows), 8)]
    assert failures == ["tool_loop"] * is_loop
