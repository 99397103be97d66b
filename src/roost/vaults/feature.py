from roost.feature import Feature
from roost.identity.audit_names import named
from roost.services import Services
from roost.vaults import tables
from roost.vaults.oauth.refresher import Refresher
from roost.vaults.routes import oauth, oauth_clients, vaults


async def _start(services: Services) -> None:
    refresher = services.add(Refresher(services.database, services.master_key, services.guard))
    services.stack.push_async_callback(refresher.close)


VAULTS = Feature(
    routers=[oauth.router, oauth.public_router, oauth_clients.router, vaults.router],
    start=_start,
    audit_names={
        "vault": named(tables.vaults, "display_name"),
        "credential": named(tables.credentials, "display_name"),
        "oauth_client": named(tables.oauth_clients, "display_name"),
    },
    audit_actions={
        "create_credential": "vault_credential_created",
        "update_credential": "vault_credential_replaced",
        "delete_credential": "vault_credential_deleted",
        "reconnect_credential": "vault_credential_reconnected",
        "start_oauth": "vault_oauth_started",
        "complete_oauth": "vault_credential_created",
    },
)
