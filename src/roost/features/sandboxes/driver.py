"""The interface of what isolates a sandbox. Life cycle, archives and tools are the same for every driver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol


class SandboxError(Exception):
    """The message is whole sentences, for people and for the model."""


@dataclass(frozen=True, slots=True)
class Spec:
    release: str
    home: Path  # its own directory on the host, whose `workspace` is /workspace and outlives the instance
    read_only: Mapping[str, Path]  # host directories, by where they appear
    proxy: Path | None  # the Unix socket of an HTTP proxy, which is the only way out


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    stopped_by: Literal["time", "processes", "memory", "disk", "output"] | None = None


class Instance(Protocol):
    async def exec(self, command: str, timeout_secs: float, on_output: Callable[[bytes], None]) -> Exit:
        """Several may run at once.

        Cancelling one kills its command, but not processes that earlier ones left.
        """

    async def suspend(self) -> None:
        """Once this returns, nothing inside changes a file."""

    async def resume(self) -> None: ...

    async def stop(self) -> None:
        """Once this returns, no process is left."""

    async def ended(self) -> str:
        """Waits until the instance is gone, and says why."""


class Driver(Protocol):
    def unavailable(self) -> str | None:
        """Why nothing can be isolated on this machine, or None."""

    def releases(self) -> frozenset[str]: ...

    async def start(self, spec: Spec) -> Instance:
        """Raises SandboxError."""

    async def close(self) -> None: ...
