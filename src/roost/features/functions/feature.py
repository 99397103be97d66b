from functools import partial

from roost.feature import Feature
from roost.features.functions.routes import router
from roost.features.functions.source import Functions
from roost.features.volumes.volumes import Volumes
from roost.packages.bundle_cache import BundleCache
from roost.runtime.timers import Job
from roost.services import Services
from roost.tools.documents.reader import Documents

COMPILED_SWEEP_SECS = 15


async def _start(services: Services) -> None:
    services.add(
        Functions(
            services.settings,
            services.database,
            services.storage.staging,
            services[BundleCache],
            services[Volumes],
            services.tool_guard,
            services[Documents],
        )
    )


def _jobs(services: Services) -> list[Job]:
    return [
        Job(partial(services[Functions].modules.sweep, services.database), COMPILED_SWEEP_SECS, "every node")
    ]


FUNCTIONS = Feature(
    routers=[router],
    start=_start,
    jobs=_jobs,
    source=lambda services: services[Functions],
    audit_actions={
        "create_function": "function_published",
        "publish_function_version": "function_published",
        "update_function": "function_renamed",
    },
)
