from functools import partial

import sqlalchemy as sa

from roost.db import slices
from roost.feature import Feature
from roost.identity import audit, logins, session_tokens, sign_in, tables
from roost.identity.api_keys import KeyUse
from roost.identity.audit_names import named
from roost.identity.routes import api_keys, people
from roost.identity.routes import audit as audit_routes
from roost.identity.routes import sign_in as sign_in_routes
from roost.identity.stream_access import end_lapsed_streams
from roost.log.deletions import is_kept
from roost.runtime.timers import HOUR, Job
from roost.services import Services

_USER_NAME = sa.func.coalesce(sa.func.nullif(tables.users.c.display_name, ""), tables.users.c.email)


async def _start(services: Services) -> None:
    services.add(KeyUse(services.database))
    if services.cluster:
        services.cluster.checks.append(partial(end_lapsed_streams, services.database, services.live))


def _jobs(services: Services) -> list[Job]:
    database = services.database

    async def purge_expired() -> None:
        for purge in (logins.purge_expired, session_tokens.purge_expired, sign_in.purge_expired):
            await database.write(purge)
        await slices.until_done(database, audit.purge_some)

    return [
        Job(services[KeyUse].save, on="every node"),
        Job(
            partial(end_lapsed_streams, database, services.live),
            services.settings.keep_alive_secs,
            "every node",
        ),
        Job(purge_expired, HOUR, "every worker"),
    ]


IDENTITY = Feature(
    routers=[
        api_keys.router,
        audit_routes.router,
        people.me_router,
        people.organization_router,
        people.workspace_router,
        sign_in_routes.sso_router,
        sign_in_routes.router,
        sign_in_routes.anonymous_router,
    ],
    start=_start,
    jobs=_jobs,
    audit_names={
        "organization": named(tables.organizations, "name"),
        "workspace": named(tables.workspaces, "name").where(is_kept(tables.workspaces.c.id)),
        "user": named(tables.users, _USER_NAME),
        "invitation": named(tables.invitations, "email"),
        "api_key": named(tables.api_keys, "label"),
        "session_token": named(tables.session_tokens, sa.null()),
    },
    audit_actions={
        "update_organization": "org_renamed",
        "set_organization_role": "org_member_role_set",
        "remove_organization_member": "org_member_removed",
        "take_over_api_key": "api_key_taken_over",
        "update_workspace": "workspace_renamed",
        "set_workspace_role": "workspace_member_role_set",
    },
)
