"""The two ways to run: one server that does everything, or a node of a cluster."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from roost.db.database import Database
from roost.db.shared_database import SharedDatabase
from roost.runner.claim import Claim
from roost.runner.recovery import Recovery
from roost.runner.runner import Runner
from roost.runtime.dispatch import Dispatch
from roost.runtime.live import Live
from roost.runtime.shutdown import Shutdown
from roost.runtime.timers import Job, every
from roost.security import addresses
from roost.security.guard import Guard
from roost.settings import Settings
from roost.startup import StartupError

if TYPE_CHECKING:
    from roost.runtime.cluster.cluster import Cluster


class Embedded:
    """A single server. It performs every run and every job itself."""

    cluster = None

    def __init__(self, settings: Settings, database: Database) -> None:
        self.dispatch: Dispatch[Claim] = Dispatch(settings.max_concurrent_runs)
        self.live = Live(database, settings.max_streams_per_credential)
        self._settings = settings
        self._database = database

    async def recovery(self) -> Recovery:
        return await Recovery.load(self._database, self._settings.crash_backoff_secs)

    async def work(self, stack: AsyncExitStack, runner: Runner, jobs: Sequence[Job]) -> None:
        """Performs runs and jobs until the stack is closed."""
        self.dispatch.serve(runner)
        for job in (Job(self._resume_runs), *jobs):
            await stack.enter_async_context(every(job.secs, job.work))

    async def _resume_runs(self) -> None:
        await self.dispatch.resume(self._database)


class Clustered:
    """A node of a cluster. Runs go through the job queue, and live output through Valkey."""

    def __init__(self, settings: Settings, database: Database, cluster: "Cluster") -> None:
        self.cluster = cluster
        self.dispatch = cluster.dispatch
        self.live = cluster.live
        self._settings = settings
        self._database = database

    async def recovery(self) -> Recovery:
        """Starts empty: a ticket says whether its run comes after a crash."""
        return Recovery(self._database, {}, self._settings.crash_backoff_secs)

    async def work(self, stack: AsyncExitStack, runner: Runner, jobs: Sequence[Job]) -> None:
        """Performs this node's share of the runs and jobs until the stack is closed."""
        self.dispatch.serve(runner)
        is_worker = self.cluster.is_worker
        for job in jobs:
            if job.on == "every node" or (job.on == "every worker" and is_worker):
                await stack.enter_async_context(every(job.secs, job.work))
        if is_worker:
            shared = [job for job in jobs if job.on == "one worker"]
            await stack.enter_async_context(self.cluster.working(shared))


@asynccontextmanager
async def join_cluster(
    settings: Settings, database: SharedDatabase, shutdown: Shutdown, guards: Sequence[Guard], port: int
) -> AsyncIterator[Clustered]:
    """Also makes the guards refuse the cluster's own ports."""
    try:
        from roost.runtime.cluster.cluster import Cluster  # needs the extra
    except ImportError:
        raise StartupError('A cluster needs more packages. Install Roost with the extra "cluster".') from None
    try:
        cluster = Cluster(settings, database, shutdown)
    except ValueError:
        raise StartupError("ROOST_VALKEY_URL must look like redis://:PASSWORD@HOST:6379.") from None
    for guard in guards:
        for taken in (port, *cluster.ports):
            guard.reserve(taken)
        if balancer := _local_port(settings.public_url):
            guard.protect(balancer)
    async with cluster.joined():
        yield Clustered(settings, database, cluster)


def _local_port(url: str | None) -> int | None:
    """The port that `url` names, if its host is this machine's loopback."""
    parts = urlsplit(url or "")
    is_local = any(address.is_loopback for address in addresses.literal_addresses(parts.hostname or ""))
    return parts.port if is_local else None
