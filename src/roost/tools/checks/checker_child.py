"""The child process that evaluates schemas and conditions, under limits of CPU time and memory.

Each job runs in its own fork. So killing a job needs no restart, nothing that it compiled stays in memory,
and the limits are the same for every job.

A job arrives on stdin as a line, `NAME SIZE`, and then its pickled arguments. The answer is two lines: the
CPU seconds that it took, and its JSON, which is empty if the job was killed before it had any.
"""

import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Literal, NoReturn

import orjson

from roost.tools.checks import conditions, schemas, validation
from roost.tools.failure import Failure

MAX_MEMORY = 192 * 1024 * 1024
MAX_CPU_SECS = 1
_DETAIL_CPU_SECS = 0.025  # for improving on a first answer
_MAX_WALL_SECS = 30

Job = Literal["adapt", "check_schema", "faults", "check_condition", "unknown_argument", "evaluate"]

_JOBS: dict[str, Callable[..., Any]] = {
    "adapt": schemas.adapt,
    "check_schema": schemas.check_schema,
    "faults": validation.faults,
    "check_condition": conditions.check,
    "unknown_argument": conditions.unknown_argument,
    "evaluate": conditions.evaluate,
}


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    validation.load_drafts()
    while header := sys.stdin.buffer.readline():
        name, size = header.decode().split()
        job = _JOBS[name]
        if job.__module__ == conditions.__name__:
            conditions.environment()  # before the fork, so that the library is loaded once
        sys.stdout.buffer.write(b"%f\n%b\n" % _in_fork(job, sys.stdin.buffer.read(int(size))))
        sys.stdout.buffer.flush()


def _in_fork(job: Callable[..., Any], arguments: bytes) -> tuple[float, bytes]:
    """The CPU seconds, and the last answer that the job finished writing."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as answers:
        with os.fdopen(writing, "wb") as pipe:
            if not (pid := os.fork()):
                _run_job(job, arguments, pipe)
        whole = answers.read().split(b"\n")[:-1]
    _, status, usage = os.wait4(pid, 0)
    if not whole and os.waitstatus_to_exitcode(status) in (-signal.SIGKILL, -signal.SIGTERM):
        sys.exit(1)  # no limit sends these, so the input is not at fault. Roost runs the job again
    return usage.ru_utime + usage.ru_stime, whole[-1] if whole else b""


def _run_job(job: Callable[..., Any], arguments: bytes, pipe: BinaryIO) -> NoReturn:
    """A job that yields may give several answers, each better than the last."""
    answered = False

    def answer(**fields: object) -> None:
        pipe.write(orjson.dumps(fields) + b"\n")
        pipe.flush()

    try:
        _set_limits()
        outcome = job(*pickle.loads(arguments))
        for value in outcome if isinstance(outcome, Iterator) else [outcome]:
            answer(value=value)
            answered = True
            signal.setitimer(signal.ITIMER_PROF, _DETAIL_CPU_SECS)
    except MemoryError:
        pass
    except Exception as error:
        if not answered:
            answer(
                failure=str(error)[:1000] if isinstance(error, Failure | ValueError) else repr(type(error))
            )
    finally:
        os._exit(0)


def _set_limits() -> None:
    """With no handler, either signal ends the process at once, even inside native code."""
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECS)
    signal.alarm(_MAX_WALL_SECS)
    if sys.platform == "linux":  # macOS does not enforce this limit
        with suppress(ValueError):  # the limit that it inherited is lower
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


if __name__ == "__main__":
    main()
