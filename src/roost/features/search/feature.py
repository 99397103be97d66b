from functools import partial

from roost.feature import Feature
from roost.features.search import indexing
from roost.features.search.routes import router
from roost.log.append import AppendHook
from roost.runtime.timers import Job
from roost.sessions.deletion.purging import DeleteHook

SEARCH = Feature(
    routers=[router],
    jobs=lambda services: [Job(partial(indexing.index_queued, services.database))],
    on_append=AppendHook(indexing.queue, copied=indexing.queue_copied),
    on_delete=DeleteHook(purge_derived=indexing.remove_some),
    audit_actions={
        "search_messages": "session_messages_searched",
    },
)
