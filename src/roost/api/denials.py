"""The audit entry of a request that was refused for a missing permission."""

from contextlib import suppress
from uuid import UUID

from fastapi import Request

from roost.api.services import services_of
from roost.workspace import audit
from roost.workspace.access import Denied

# A route named `delete_agent` attempts `agent_deleted`. These are the ones that break that rule.
_ACTIONS = {
    "list_inbox": "session_inbox_listed",
    "list_allowances": "session_allowances_listed",
    "revoke_allowance": "session_allowance_revoked",
    "get_model_request": "session_request_read",
    "list_deliveries": "webhook_deliveries_listed",
    "resend_delivery": "webhook_delivery_resent",
    "fork_session": "session_forked",
    "get_comparison": "session_comparison_read",
    "search_messages": "session_messages_searched",
    "retry_run": "run_retried",
    "update_agent": "agent_renamed",
    "set_agent_security": "agent_origins_set",
    "publish_agent_version": "agent_published",
    "create_starter_agent": "agent_created",
    "download_local_model": "model_provider_created",
    "list_provider_models": "model_provider_read",
    "list_events": "session_events_listed",
    "stream_events": "session_events_streamed",
    "register_client": "session_client_added",
    "remove_client": "session_client_removed",
    "set_client_tools": "session_client_tools_set",
    "ping_client": "session_client_pinged",
    "ack_client_call": "session_client_call_acked",
    "answer_client_call": "session_client_call_answered",
    "upload_volume_file": "volume_file_written",
    "get_attachment_link": "attachment_read",
    "list_sandboxes": "session_sandboxes_listed",
    "create_skill": "skill_published",
    "publish_skill_version": "skill_published",
    "update_skill": "skill_renamed",
    "create_function": "function_published",
    "publish_function_version": "function_published",
    "update_function": "function_renamed",
    "get_image": "session_image_read",
    "create_credential": "vault_credential_created",
    "update_credential": "vault_credential_replaced",
    "delete_credential": "vault_credential_deleted",
    "check_credential": "vault_credential_checked",
    "reconnect_credential": "vault_credential_reconnected",
    "start_oauth": "vault_oauth_started",
    "complete_oauth": "vault_credential_created",
    "update_organization": "org_renamed",
    "set_organization_role": "org_member_role_set",
    "remove_organization_member": "org_member_removed",
    "take_over_api_key": "api_key_taken_over",
    "take_over_webhook": "webhook_taken_over",
    "update_workspace": "workspace_renamed",
    "set_workspace_role": "workspace_member_role_set",
}
_PARTICIPLES = {"get": "read", "set": "set", "send": "sent", "cancel": "cancelled", "try": "tried"}
# Likewise, the path parameter `agent_id` names an `agent`.
_KINDS = {"provider": "model_provider", "token": "session_token"}


async def record(request: Request, denied: Denied) -> None:
    """In a write of its own, since the request's was rolled back."""
    caller, action, subject = (
        request.scope["auth"],
        attempt_of(request.scope["route"].name),
        _subject(request),
    )
    await services_of(request).database.write(
        lambda tx: audit.record_denial(tx, caller, action, subject, denied)
    )


def attempt_of(route_name: str) -> str:
    verb, _, noun = route_name.partition("_")
    participle = _PARTICIPLES.get(verb, verb.removesuffix("e") + "ed")
    return _ACTIONS.get(route_name, f"{noun}_{participle}")


def _subject(request: Request) -> audit.Subject | None:
    """The innermost resource of the path."""
    for name, value in reversed(request.path_params.items()):
        if name.endswith("_id") and name not in (
            "call_id",
            "attachment_id",
            "run_id",
            "allowance_id",
            "delivery_id",
        ):
            with suppress(ValueError):
                noun = name.removesuffix("_id")
                return _KINDS.get(noun, noun), UUID(value)
    return None
