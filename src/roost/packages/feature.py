import sqlalchemy as sa

from roost.db.database import Tx
from roost.feature import Feature
from roost.identity.audit_names import named
from roost.packages.bundle_cache import SWEEP_SECS, BundleCache
from roost.packages.tables import package_versions, packages
from roost.runtime.timers import Job
from roost.services import Services
from roost.storage.storage_identity import some

_NAME = named(packages, sa.func.coalesce(sa.func.nullif(packages.c.display_name, ""), packages.c.name))


async def _start(services: Services) -> None:
    services.add(BundleCache(services.settings, services.database, services.blobs, services.storage.drafts))


def _bundle_folders(tx: Tx) -> list[str]:
    return [key.rpartition("/")[0] for key in some(tx, package_versions.c.bundle_key)]


PACKAGES = Feature(
    start=_start,
    jobs=lambda services: [Job(services[BundleCache].sweep, SWEEP_SECS, "every node")],
    audit_names={"skill": _NAME, "function": _NAME},
    sample_folders={"blobs": _bundle_folders},
)
