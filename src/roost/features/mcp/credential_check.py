"""Tests whether an MCP server accepts a credential, and records the result."""

import asyncio
import importlib
from dataclasses import dataclass

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.callers import Caller
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.oauth import CheckResult
from roost.protocol.vaults import McpCredential, OAuthPayload, Vault
from roost.security.guard import Guard, Refused
from roost.security.keys import MasterKey
from roost.settings import Settings
from roost.tools.failure import Failure
from roost.tools.session_credentials import bearer, static_headers
from roost.vaults import credentials
from roost.vaults.credentials import Stored
from roost.vaults.oauth.authorization_server import Outage
from roost.vaults.oauth.refresher import Gone, NotRefreshable, ReconnectRequired, Refresher

_CHANGED = "The credential changed while it was being checked. Check it again."


@dataclass(frozen=True, slots=True, repr=False)
class CheckOutcome:
    result: CheckResult
    rejected_new_token: str | None = None  # a token that was rejected although it was just refreshed


async def check(settings: Settings, guard: Guard, refresher: Refresher, stored: Stored) -> CheckOutcome:
    credential = stored.credential
    if not isinstance(credential, McpCredential):
        raise InvalidRequest("Only an MCP credential can be checked.")
    # The MCP SDK is slow to load, so it is imported at first use, on a thread.
    await asyncio.to_thread(importlib.import_module, "roost.features.mcp.token_probe")
    from roost.features.mcp.token_probe import probe

    try:
        guard.check_url(credential.target)
        if not isinstance(stored.payload, OAuthPayload):
            status = await probe(settings, guard, credential.target, static_headers(stored.payload))
            return CheckOutcome("connected" if status == 200 else "rejected")
        token = await refresher.token(credential.id, strict=True)
        status = await probe(settings, guard, credential.target, bearer(token))
        if status != 401:  # a 403 is about the account's permissions, so a refresh would not help
            return CheckOutcome("connected" if status == 200 else "rejected")
        token = await refresher.token(credential.id, rejected=token)
        status = await probe(settings, guard, credential.target, bearer(token))
        if status == 401:
            return CheckOutcome("reconnect_required", rejected_new_token=token)
        return CheckOutcome("connected" if status == 200 else "rejected")
    except NotRefreshable:
        return CheckOutcome("rejected")
    except ReconnectRequired:
        return CheckOutcome("reconnect_required")
    except Gone:
        raise Conflict(_CHANGED) from None
    except (Failure, Outage, Refused) as problem:
        raise InvalidRequest(f"The credential could not be checked. {problem}") from None


def record(
    tx: Tx, key: MasterKey, caller: Caller, vault: Vault, before: Stored, outcome: CheckOutcome
) -> None:
    """Raises Conflict if the credential changed during the check, since the result is then out of date."""
    credential_id = before.credential.id
    stored = credentials.read(tx, key, credential_id, for_update=True)
    if stored is None or stored.credential.replaced_at != before.credential.replaced_at:
        raise Conflict(_CHANGED)
    if token := outcome.rejected_new_token:
        if not isinstance(stored.payload, OAuthPayload) or stored.payload.access_token != token:
            raise Conflict(_CHANGED)
        credentials.set_status(tx, credential_id, "reconnect_required")
    action, subject = "vault_credential_checked", ("credential", credential_id)
    audit.record(tx, caller, action, subject, vault.workspace_id, vault_id=vault.id, outcome=outcome.result)
