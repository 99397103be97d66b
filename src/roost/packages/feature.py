import sqlalchemy as sa

from roost.feature import Feature
from roost.identity.audit_names import named
from roost.packages.bundle_cache import SWEEP_SECS, BundleCache
from roost.packages.tables import package_versions, packages
from roost.runtime.timers import Job
from roost.services import Services
from roost.storage.stored_files import StoredFiles

_NAME = named(packages, sa.func.coalesce(sa.func.nullif(packages.c.display_name, ""), packages.c.name))
_BUNDLES = StoredFiles(sa.select(package_versions.c.bundle_key), key=lambda row: row.bundle_key)


async def _start(services: Services) -> None:
    services.add(BundleCache(services.settings, services.database, services.blobs, services.storage.staging))


PACKAGES = Feature(
    start=_start,
    jobs=lambda services: [Job(services[BundleCache].sweep, SWEEP_SECS, "every node")],
    audit_names={"skill": _NAME, "function": _NAME},
    stored_files=[_BUNDLES],
)
