"""Whether a credential opens its MCP server."""

import asyncio
import importlib
from dataclasses import dataclass

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.callers import Caller
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.oauth import CheckResult
from roost.protocol.vaults import BearerPayload, McpCredential, OAuthPayload, Vault
from roost.security.guard import Guard, Refused
from roost.security.keys import MasterKey
from roost.settings import Settings
from roost.tools.source import Failure
from roost.vaults import credentials
from roost.vaults.credentials import Stored
from roost.vaults.oauth.refresher import Gone, NotRefreshable, Outage, ReconnectRequired, Refresher

_CHANGED = "The credential changed while it was being checked. Check it again."


@dataclass(frozen=True, slots=True, repr=False)
class Finding:
    result: CheckResult
    rejected_though_new: str | None = None


async def check(settings: Settings, guard: Guard, refresher: Refresher, stored: Stored) -> Finding:
    credential = stored.credential
    if not isinstance(credential, McpCredential):
        raise InvalidRequest("Only an MCP credential can be checked.")
    await asyncio.to_thread(importlib.import_module, "roost.features.mcp.probe")
    from roost.features.mcp.probe import probe

    try:
        guard.check_url(credential.target)
        if isinstance(stored.payload, BearerPayload):
            status = await probe(settings, guard, credential.target, stored.payload.token)
            return Finding("connected" if status == 200 else "rejected")
        token = await refresher.token(credential.id, strict=True)
        status = await probe(settings, guard, credential.target, token)
        if status != 401:  # a 403 is about what the account may do, which no refresh changes
            return Finding("connected" if status == 200 else "rejected")
        token = await refresher.token(credential.id, rejected=token)
        status = await probe(settings, guard, credential.target, token)
        if status == 401:
            return Finding("reconnect_required", rejected_though_new=token)
        return Finding("connected" if status == 200 else "rejected")
    except NotRefreshable:
        return Finding("rejected")
    except ReconnectRequired:
        return Finding("reconnect_required")
    except Gone:
        raise Conflict(_CHANGED) from None
    except (Failure, Outage, Refused) as problem:
        raise InvalidRequest(f"The credential could not be checked. {problem}") from None


def record(tx: Tx, key: MasterKey, caller: Caller, vault: Vault, before: Stored, finding: Finding) -> None:
    credential_id = before.credential.id
    stored = credentials.read(tx, key, credential_id, for_update=True)
    if stored is None or stored.credential.replaced_at != before.credential.replaced_at:
        raise Conflict(_CHANGED)
    if token := finding.rejected_though_new:
        if not isinstance(stored.payload, OAuthPayload) or stored.payload.access_token != token:
            raise Conflict(_CHANGED)
        credentials.set_status(tx, credential_id, "reconnect_required")
    action, subject = "vault_credential_checked", ("credential", credential_id)
    audit.record(tx, caller, action, subject, vault.workspace_id, vault_id=vault.id, outcome=finding.result)
