"""Compiled modules, on disk by the digest of their source. Any of them may be deleted at any time."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from roost.storage.staging import StagingArea
from roost.tools.failure import Failure

MAX_CACHE_BYTES = 4 * 1024**3

_COMPILER = (sys.executable, "-P", "-m", "roost.features.functions.wasm.compiler")


class CompileCache:
    def __init__(self, directory: Path, staging: StagingArea, compile_secs: float) -> None:
        self._directory = directory.absolute()
        self._staging = staging
        self._compile_secs = compile_secs
        self._compiling: dict[str, asyncio.Task[None]] = {}
        self._slots = asyncio.Semaphore(2)

    def path(self, sha256: str) -> Path:
        return self._directory / f"{sha256}.cwasm"

    def digests(self) -> list[str]:
        return [path.stem for path in self._directory.glob("*.cwasm")]

    async def compile(self, source: Path, sha256: str) -> None:
        """Callers share one compilation, which goes on if a caller is cancelled."""

        def finished(task: asyncio.Task[None]) -> None:
            del self._compiling[sha256]
            if not task.cancelled():
                task.exception()  # marks it as read, since no caller may be left

        if sha256 not in self._compiling:
            self._compiling[sha256] = asyncio.create_task(self._compile(source, self.path(sha256)))
            self._compiling[sha256].add_done_callback(finished)
        await asyncio.shield(self._compiling[sha256])

    async def close(self) -> None:
        for task in self._compiling.values():
            task.cancel()
        await asyncio.gather(*self._compiling.values(), return_exceptions=True)

    async def _compile(self, source: Path, target: Path) -> None:
        async with self._slots:
            with self._staging.new() as staged:
                child = await asyncio.create_subprocess_exec(
                    *_COMPILER, source, staged.path, stderr=asyncio.subprocess.PIPE
                )
                try:
                    _, stderr = await asyncio.wait_for(child.communicate(), self._compile_secs)
                except TimeoutError:
                    raise Failure(f"It took more than {self._compile_secs:g} seconds to compile.") from None
                finally:
                    with suppress(ProcessLookupError):
                        child.kill()
                    await child.wait()
                if child.returncode:
                    cause = " ".join(stderr.decode(errors="replace").split())[-500:]
                    raise Failure(cause or "It cannot be compiled.")
                await asyncio.to_thread(self._install, staged.path, target)

    def _install(self, compiled: Path, target: Path) -> None:
        """Deletes the least recently read files to make room.

        Renames, since the file that it replaces may be mapped in memory.
        """
        self._directory.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            found = {path: path.stat() for path in self._directory.iterdir()}
            total = 0
            for path in sorted(found, key=lambda path: -found[path].st_atime):
                if (total := total + found[path].st_size) > MAX_CACHE_BYTES:
                    path.unlink()
        compiled.rename(target)
