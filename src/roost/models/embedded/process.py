"""Keeps the child process running, and tells callers where it listens."""

import asyncio
import contextlib
import json
import logging
import os
import re
import secrets
import signal
import sys
import time
from asyncio.subprocess import PIPE
from dataclasses import asdict, dataclass

from roost.models.call import Endpoint, ModelError

MAX_QUICK_CRASHES = 5
STEADY_SECS = 60
KEPT_ERROR_BYTES = 8192
# What Python, llama.cpp and GPU drivers read. No key or token reaches the child.
_INHERITED = re.compile(
    r"PATH|HOME|TMPDIR|LANG|PYTHON(PATH|HOME)|(DY)?LD_LIBRARY_PATH"
    r"|(LC|OMP|GGML|CUDA|HIP|HSA|ROCR|VK)_\w+"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    weights: str
    template: str | None
    context_window: int
    threads: int | None


class EmbeddedModel:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._supervisor: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._outcome: Endpoint | str = "The local model has not been started."

    def start(self) -> None:
        """Begins loading the model, unless it is loading or running. Returns at once."""
        if self._supervisor is None or self._supervisor.done():
            self._settled.clear()
            self._supervisor = asyncio.create_task(self._supervise())

    async def endpoint(self) -> Endpoint:
        """Waits while the model loads. One that failed earlier gets another try."""
        self.start()
        await self._settled.wait()
        if isinstance(self._outcome, str):
            raise ModelError("provider_unavailable", self._outcome)
        return self._outcome

    async def close(self) -> None:
        if self._supervisor:
            self._supervisor.cancel()
            await asyncio.wait([self._supervisor])

    async def _supervise(self) -> None:
        name, quick_crashes = self.launch.name, 0
        try:
            while True:
                began = time.monotonic()
                ending = await self._run_child()
                quick_crashes = quick_crashes + 1 if time.monotonic() - began < STEADY_SECS else 0
                if quick_crashes == MAX_QUICK_CRASHES:
                    self._outcome = f"The local model {name} keeps stopping: {ending}"
                    break
                logger.warning("The local model %s stopped: %s. Starting it again.", name, ending)
        except OSError as error:
            self._outcome = f"The local model {name} could not be loaded: {error}"
        logger.error("%s", self._outcome)
        self._settled.set()

    async def _run_child(self) -> str:
        """Says how the child ended. Raises OSError if it never served."""
        api_key = secrets.token_urlsafe(32)
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "roost.models.embedded.child"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env={name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
            start_new_session=True,  # or Ctrl+C would reach it too, and look like a crash
        )
        assert child.stdin
        assert child.stdout
        assert child.stderr
        errors = asyncio.create_task(_beginning(child.stderr))
        try:
            child.stdin.write(json.dumps(asdict(self.launch) | {"api_key": api_key}).encode() + b"\n")
            address = (await child.stdout.readline()).decode().strip()
            if not address:
                raise ChildProcessError(_cause(await errors) or _ending(await child.wait()))
            self._outcome = Endpoint(self.launch.name, f"{address}/v1", api_key)
            self._settled.set()
            logger.info("The local model %s is loaded.", self.launch.name)
            await _beginning(child.stdout)
            return _ending(await child.wait())
        finally:
            self._settled.clear()
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            await child.wait()
            await errors


async def _beginning(stream: asyncio.StreamReader) -> str:
    """Reads to the end, so that the child never blocks on a full pipe."""
    kept = b""
    while chunk := await stream.read(KEPT_ERROR_BYTES):
        kept = (kept + chunk)[:KEPT_ERROR_BYTES]
    return kept.decode(errors="replace")


def _cause(errors: str) -> str:
    """llama.cpp's first error is the cause, and the rest follow from it. A traceback ends with its own."""
    if logged := re.search(r"^[\d.]+ E (.+)", errors, re.MULTILINE):
        return " ".join(logged[1].split())
    return errors.strip().rpartition("\n")[2]


def _ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "it was killed, perhaps for lack of memory"
    return f"it got signal {-code}" if code < 0 else f"it exited with code {code}"
