"""The running parts of a server, as routes and features get them."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from roost.db.database import Database
from roost.log.append import Log
from roost.runtime.live import Live
from roost.runtime.shutdown import Shutdown
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.storage.storage import Storage

if TYPE_CHECKING:
    from roost.runtime.cluster.cluster import Cluster

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    """Every feature builds on the fields. Any other part is found by its class: `services[Volumes]`."""

    settings: Settings
    database: Database
    master_key: MasterKey
    guard: Guard  # for URLs that staff configure
    tool_guard: Guard  # for URLs that a model chooses
    storage: Storage
    blobs: Blobs
    log: Log
    live: Live
    shutdown: Shutdown
    cluster: "Cluster | None"
    stack: AsyncExitStack  # is closed when the server stops, after its runs have ended
    _parts: dict[object, Any] = field(default_factory=dict, init=False)

    def add(self, part: T, key: type | None = None) -> T:
        self._parts[key or type(part)] = part
        return part

    def __getitem__(self, key: type[T]) -> T:
        if (part := self.find(key)) is None:
            raise LookupError(f"No {key.__name__} was added. List its feature in app.py before its users.")
        return part

    def find(self, key: Callable[..., T]) -> T | None:
        """For the part of a feature that may not be listed. `key` is a class, which may be a protocol."""
        return self._parts.get(key)
