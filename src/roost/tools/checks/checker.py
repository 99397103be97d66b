"""Runs jobs on untrusted schemas and conditions in child processes.

Their cost cannot be predicted: a pattern of 900 bytes can take a quarter of a second to compile, and one of
10 bytes can take minutes to match. The libraries hold the GIL meanwhile, so a thread would not help.
"""

import atexit
import logging
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

import orjson

from roost.db.pacing import Turns
from roost.protocol.errors import Unavailable
from roost.tools import child_process
from roost.tools.checks import checker_child
from roost.tools.checks.checker_child import MAX_CPU_SECS, MAX_MEMORY, Job
from roost.tools.failure import Failure

MAX_PROCESSES = 4
MAX_TOTAL_CPU_SECS = 10

log = logging.getLogger(__name__)

_threads = ThreadPoolExecutor(MAX_PROCESSES, "checker")  # each waits for one process
_turns = Turns()
_idle: list[subprocess.Popen[bytes]] = []  # started when first needed


class NotChecked(Failure):
    """The job did not run, so this says nothing about its input and must not be cached."""


class CheckerFailed(NotChecked):
    """No child process could be started, or each one died. The fault is the server's."""


@dataclass(slots=True)
class Checker:
    """The jobs of one request, listing or reply, which share a budget of CPU time."""

    # A session or a workspace. Each runs one job at a time, so it cannot take every process.
    owner: UUID
    secs_left: float = MAX_TOTAL_CPU_SECS

    async def run(self, job: Job, *arguments: object) -> Any:
        """Returns the job's result, as JSON. Raises Failure if the job fails or exceeds a limit."""
        if self.secs_left <= 0:
            raise NotChecked("The checks before this one used up the time that is allowed for all of them.")
        secs, answer = await _turns.run(self.owner, _threads, partial(_run_job, job, arguments))
        self.secs_left -= secs
        if isinstance(answer, Failure):
            raise answer
        return answer


class RequestChecker(Checker):
    """For checking an API request, where a Failure would become a 400 that blames the caller."""

    async def run(self, job: Job, *arguments: object) -> Any:
        try:
            return await super().run(job, *arguments)
        except CheckerFailed as failure:
            raise Unavailable(str(failure)) from None


def _run_job(job: Job, arguments: tuple[object, ...]) -> tuple[float, Any]:
    try:
        pickled = pickle.dumps(arguments)
    except RecursionError:
        return 0, Failure("It is nested too deeply.")
    for _ in range(MAX_PROCESSES + 1):  # every idle one may have been killed
        try:
            secs, line = _send(b"%b %d\n%b" % (job.encode(), len(pickled), pickled))
            break
        except OSError as error:
            log.warning("A process that checks schemas and conditions failed: %s", error)
    else:
        return MAX_CPU_SECS, CheckerFailed("Roost could not run the check. The server's log has the details.")
    if not line.strip():
        limits = f"{MAX_CPU_SECS} s of CPU time or {MAX_MEMORY >> 20} MiB of memory"
        return secs, Failure(f"Checking it takes more than {limits}.")
    answer = orjson.loads(line)
    return secs, Failure(answer["failure"]) if "failure" in answer else answer["value"]


def _send(request: bytes) -> tuple[float, bytes]:
    try:
        process = _idle.pop()
    except IndexError:
        process = _start()
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(request)
        process.stdin.flush()
        secs, line = process.stdout.readline(), process.stdout.readline()
        if not line.endswith(b"\n"):
            raise OSError("it ended without an answer")
    except BaseException:
        _end(process)
        raise
    _idle.append(process)
    return float(secs), line


def _start() -> subprocess.Popen[bytes]:
    """It exits when its stdin closes, so it does not outlive Roost."""
    return subprocess.Popen(
        child_process.command(checker_child),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=child_process.environment(),
        start_new_session=True,  # Ctrl-C must not end it while runs are still finishing
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())
