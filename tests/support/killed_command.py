"""A `roost` command that is killed part of the way through its work."""

import multiprocessing
import os
import signal
import sys

import sqlalchemy as sa

from support.client import PATIENCE

_FILE_CHANGES = ("os.link", "os.rename", "os.remove")
_WRITES = ("UPDATE", "VACUUM", "PRAGMA wal_checkpoint")


def dies_at(step, server, *arguments):
    """Kills the command just before its `step`th change to a file or a row. False if it finished first."""
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(step, arguments, server.environment), daemon=True)
    process.start()
    process.join(PATIENCE)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(step, arguments, environment):
    from roost.cli import main

    steps = iter(range(1, step + 1))

    def count(is_a_step):
        if is_a_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    data = environment["ROOST_DATA"]
    sys.addaudithook(lambda event, given: count(event in _FILE_CHANGES and str(given[0]).startswith(data)))
    sa.event.listen(
        sa.Engine, "before_cursor_execute", lambda _, __, sql, *___: count(sql.startswith(_WRITES))
    )
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["roost", *arguments]
    main()
