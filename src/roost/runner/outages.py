"""Remembers which models are down, so that each session need not find that out for itself."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from roost.models.call import ModelError
from roost.models.providers import Connection
from roost.protocol.events import FailureCode

# The failures that are the provider's and not the request's, so that another model may well answer.
OUTAGE_CODES: frozenset[FailureCode] = frozenset(
    {
        "provider_unavailable",
        "provider_unreachable",
        "provider_rate_limited",
        "provider_quota",
        "provider_missing",
        "model_not_found",
    }
)
FAILURES_UNTIL_DOWN = 2  # in a row. One alone must not cost every session its prompt cache
LONGEST_PAUSE_SECS = 600
MAX_REMEMBERED = 4096

_CERTAIN_CODES = ("provider_quota", "model_not_found")


@dataclass(frozen=True, slots=True)
class Target:
    """A model as one workspace reaches it. Limits belong to a key, so workspaces share nothing here."""

    workspace_id: UUID
    provider_id: UUID
    model: str
    connection: Connection | None = field(compare=False, repr=False)


@dataclass(slots=True)
class Outage:
    connection: Connection | None = field(repr=False)
    code: FailureCode
    message: str  # without the provider's own words, which can quote another session's request
    is_down: bool = False
    failures: int = 0
    probe_at: float = 0
    is_being_probed: bool = False


class Outages:
    """A circuit breaker for each target, in this process's memory."""

    def __init__(self, probe_secs: float) -> None:
        self._probe_secs = probe_secs
        self._known: dict[Target, Outage] = {}

    def of(self, target: Target) -> Outage | None:
        """None unless the model is taken to be down."""
        outage = self._latest(target)
        return outage if outage and outage.is_down else None

    def should_avoid(self, target: Target) -> bool:
        """False for a model that is down, if it is time for one call to try it again."""
        outage = self.of(target)
        return outage is not None and (outage.is_being_probed or _now() < outage.probe_at)

    @contextmanager
    def trying(self, target: Target) -> Iterator[None]:
        """If the model is down, other calls avoid it until this one has ended."""
        outage = self.of(target)
        if outage is None or outage.is_being_probed:
            yield
            return
        outage.is_being_probed = True
        try:
            yield
        finally:
            outage.is_being_probed = False

    def answered(self, target: Target) -> None:
        self._known.pop(target, None)

    def failed(self, target: Target, error: ModelError) -> None:
        outage = self._latest(target) or Outage(target.connection, error.code, error.unquoted)
        outage.code, outage.message = error.code, error.unquoted
        outage.failures += 1
        is_certain = error.code in _CERTAIN_CODES or bool(error.retry_after)
        outage.is_down = is_certain or outage.failures >= FAILURES_UNTIL_DOWN
        outage.probe_at = _now() + (min(error.retry_after or 0, LONGEST_PAUSE_SECS) or self._probe_secs)
        self._known.pop(target, None)
        self._known[target] = outage
        if len(self._known) > MAX_REMEMBERED:
            del self._known[next(iter(self._known))]

    def _latest(self, target: Target) -> Outage | None:
        """A provider that has been given a new key or address starts afresh."""
        outage = self._known.get(target)
        return outage if outage and outage.connection == target.connection else None


def _now() -> float:
    return asyncio.get_running_loop().time()
