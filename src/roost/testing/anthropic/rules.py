"""What Anthropic's Messages API refuses in a request's parameters and tools."""

import re

from roost.testing.anthropic.content import Content
from roost.testing.anthropic.fields import Fields
from roost.testing.anthropic.signatures import BINDING_BETA, Conversation
from roost.testing.request import Request
from roost.testing.wire import Rejection

PARAMETERS = """cache_control container diagnostics inference_geo max_tokens messages metadata model
    output_config service_tier speed stop_sequences stream system thinking tool_choice tools"""
_BETA_PARAMETERS = """billing_policy compaction context_management fallback_credit_token fallbacks mcp_servers
    output_format resumption server_timeout_minutes thread"""
_TOOL_FIELDS = """allowed_callers cache_control defer_loading description eager_input_streaming input_examples
    input_schema name strict type"""
_THINKING_FIELDS = {
    "enabled": "type budget_tokens display",
    "adaptive": "type display",
    "between_tools": "type",
    "disabled": "type",
}
_DISPLAYS = {"updates": "thinking-display-updates-2026-08-18", "titles": "thinking-display-titles-2026-12-01"}
_PROPERTY_KEY = "[a-zA-Z0-9_.-]{1,64}"


def read(request: Request) -> None:
    body = Fields(request.body)
    betas = request.headers.get("anthropic-beta", "")
    sampling = "temperature top_k top_p" if request.headers["anthropic-version"] == "2023-06-01" else ""
    body.only(f"{PARAMETERS} {sampling} {_BETA_PARAMETERS if betas else ''}")
    body.need("model", str)
    body.get("stream", bool)
    max_tokens = body.at_least("max_tokens", 0)
    if "thinking" in body.value:
        _check_thinking(body.child("thinking"), max_tokens, betas)
    if "output_config" in body.value and body.child("output_config").get("effort", str) is not None:
        body.child("output_config").choice("effort", ("low", "medium", "high", "xhigh", "max"))

    content = Content(request)
    for tool in body.children("tools") if "tools" in body.value else []:
        content.count_mark(tool)
        if tool.get("type", str) in (None, "custom"):
            _check_tool(Fields(tool.value, tool.at("custom")))
        if name := tool.get("name", str):
            request.tools.append(name)
    if len(set(request.tools)) < len(request.tools):
        raise Rejection("tools: Tool names must be unique.")
    content.read(body)
    Conversation(request.body, binding_beta=BINDING_BETA in betas)


def _check_thinking(thinking: Fields, max_tokens: int, betas: str) -> None:
    kind = thinking.choice("type", _THINKING_FIELDS)
    thinking = Fields(thinking.value, thinking.at(kind))
    may_bind = BINDING_BETA in betas and kind in ("enabled", "adaptive")
    thinking.only(_THINKING_FIELDS[kind] + (" block_binding" if may_bind else ""))
    if thinking.get("block_binding", dict):
        thinking.child("block_binding").choice("prefix_mismatch_behavior", ("error", "drop_block"))
    if thinking.get("display", str) is not None:
        thinking.choice(
            "display", ("summarized", "omitted", *(name for name in _DISPLAYS if _DISPLAYS[name] in betas))
        )
    if kind == "enabled":
        budget = thinking.at_least("budget_tokens", 1024)
        # With interleaved thinking, the budget covers a whole turn of several replies.
        if budget >= max_tokens and "interleaved-thinking" not in betas:
            raise Rejection("`max_tokens` must be greater than `thinking.budget_tokens`.")


def _check_tool(tool: Fields) -> None:
    import jsonschema_rs

    tool.only(_TOOL_FIELDS)
    tool.matching("name", "[a-zA-Z0-9_-]{1,128}")
    if "description" in tool.value:
        tool.need("description", str)
    schema = tool.child("input_schema")
    schema.choice("type", ("object",))
    if schema.value.keys() & {"oneOf", "allOf", "anyOf"}:
        raise tool.fault(
            "input_schema", "input_schema does not support oneOf, allOf, or anyOf at the top level"
        )
    if not all(re.fullmatch(_PROPERTY_KEY, key) for key in schema.get("properties", dict) or ()):
        raise schema.fault("properties", f"Property keys should match pattern '^{_PROPERTY_KEY}$'")
    if not jsonschema_rs.meta.is_valid({k: v for k, v in schema.value.items() if k != "$schema"}):
        raise tool.fault("input_schema", "JSON schema is invalid. It must match JSON Schema draft 2020-12")
