"""What OpenAI's Responses API refuses."""

import base64
import hashlib

from roost.testing.openai.fields import EFFORTS, Fields, read_function, read_image
from roost.testing.request import Request
from roost.testing.wire import Rejection, parsed

PARAMETERS = """access_programs background background_options context_management conversation image include
    input instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls
    previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
    safety_identifier service_tier storage_routing store stream stream_options temperature text tool_choice
    tools top_logprobs top_p truncation user"""
_ITEMS = {  # each type's id prefix and fields
    "message": ("msg", "type id status role content phase"),
    "reasoning": ("rs", "type id status summary content encrypted_content"),
    "function_call": ("fc", "type id status call_id name arguments async caller namespace"),
    "function_call_output": ("fc", "type id status call_id output caller name namespace"),
}
_INPUT_PARTS = ("input_text", "input_image", "input_file")


def encrypt(model: str, item_id: str) -> str:
    """Stands in for encrypted reasoning: it can be checked, with no state, against its model and item."""
    check = hashlib.sha256(f"{model} {item_id}".encode()).hexdigest()
    return "gAAAAA" + base64.urlsafe_b64encode(f"{item_id} {check}".encode()).decode()


def read(request: Request) -> None:
    body = Fields(request.body)
    _check_parameters(body)
    if instructions := body.get("instructions", str):
        request._instruct(instructions)
    for tool in body.children("tools") if body.has("tools") else []:
        if tool.need("type", str) == "function":
            request.tools.append(read_function(tool, 128))
    if isinstance(text := body.value.get("input"), str):
        request.transcript.append(("user", text))
        return
    items = body.some_children("input")
    ids: set[str] = set()
    for item in items:
        _read_item(request, item)
        if item_id := item.get("id", str):
            if item_id in ids:
                raise Rejection(f"Duplicate item found with id {item_id}.", param="input")
            ids.add(item_id)
    _check_followers(items)
    if request.body.get("store") is not False:
        _check_leaders(items, ids)
    _check_pairs(items)


def check_length(request: Request, tokens: int, window: int) -> None:
    if tokens > window:
        raise Rejection(
            "Your input exceeds the context window of this model. Please adjust your input and try again.",
            param="input",
            code="context_length_exceeded",
        )


def _check_parameters(body: Fields) -> None:
    is_routed = "anthropic/claude" in str(body.value.get("model"))  # as OpenRouter names it
    body.only(PARAMETERS + (" cache_control" if is_routed else ""))
    body.need("model", str)
    body.get("stream", bool)
    body.at_least("max_output_tokens", 16)
    if body.get("prompt_cache_key", str):
        body.sized("prompt_cache_key", 64)
    if body.has("stream_options"):
        body.child("stream_options").only("include_obfuscation")
    if body.has("reasoning"):
        reasoning = body.child("reasoning")
        for key, options in (("effort", EFFORTS), ("summary", ("auto", "concise", "detailed"))):
            if reasoning.has(key):
                reasoning.choice(key, options)
    # This server stores no responses.
    if previous := body.get("previous_response_id", str):
        raise Rejection(
            f"Previous response with id '{previous}' not found.",
            param="previous_response_id",
            code="previous_response_not_found",
        )


def _read_item(request: Request, item: Fields) -> None:
    kind = item.choice("type", _ITEMS) if item.has("type") else "message"
    prefix, fields = _ITEMS[kind]
    item.only(fields)
    if item.has("id") and not (item_id := item.sized("id", 64)).startswith(prefix):
        raise item.fault("id", f"'{item_id}'. Expected an ID that begins with '{prefix}'.")
    match kind:
        case "message":
            _read_content(
                request, item, "content", item.choice("role", ("user", "assistant", "system", "developer"))
            )
        case "reasoning":
            _check_reasoning(request, item)
            summary = [part.need("text", str) for part in item.children("summary")]
            request.transcript.append(("thinking", "\n\n".join(summary)))
        case "function_call":
            item.sized("call_id", 64)
            request.transcript.append(("call", item.name(128), parsed(item.need("arguments", str))))
        case "function_call_output":
            item.sized("call_id", 64)
            _read_content(request, item, "output", "result")


def _read_content(request: Request, item: Fields, key: str, role: str) -> None:
    if isinstance(text := item.value.get(key), str):
        _note(request, role, text)
        return
    for part in item.children(key):
        match part.choice("type", ("output_text", "refusal") if role == "assistant" else _INPUT_PARTS):
            case "input_text" | "output_text":
                _note(request, role, part.need("text", str))
            case "input_image":
                media_type = "image/*" if part.has("file_id") else read_image(part, "image_url")
                request.transcript.append(("image", media_type))


def _note(request: Request, role: str, text: str) -> None:
    match role:
        case "user" | "assistant" | "result":
            request.transcript.append((role, text))
        case _:
            request._instruct(text)


def _check_reasoning(request: Request, item: Fields) -> None:
    item_id = item.get("id", str)
    if encrypted := item.get("encrypted_content", str):
        try:
            owner = item_id or base64.urlsafe_b64decode(encrypted[6:]).decode().partition(" ")[0]
        except ValueError:
            owner = ""
        if encrypted != encrypt(request.body["model"], owner):
            raise Rejection(
                f"The encrypted content for item {item_id} could not be verified.",
                code="invalid_encrypted_content",
            )
    elif item_id and request.body.get("store") is False:
        raise Rejection(
            f"Item with id '{item_id}' not found. Items are not persisted when `store` is set to false. "
            "Try again with `store` set to true, or remove this item from your input.",
            status=404,
            param="input",
        )


def _check_followers(items: list[Fields]) -> None:
    values = [item.value for item in items]
    for item, following in zip(values, [*values[1:], {}], strict=True):
        by_model = following.get("role") == "assistant" or following.get("type") in (
            "function_call",
            "reasoning",
        )
        if item.get("type") == "reasoning" and not by_model:
            raise Rejection(
                f"Item '{item.get('id')}' of type 'reasoning' was provided without its required "
                "following item.",
                param="input",
            )


def _check_leaders(items: list[Fields], ids: set[str]) -> None:
    for item in items:
        # An item that followed reasoning carries that item's id at the end of its own.
        item_id = item.get("id", str) or ""
        _, found, rest = item_id.partition("_rs_")
        if found and f"rs_{rest}" not in ids:
            raise Rejection(
                f"Item '{item_id}' of type '{item.value.get('type')}' was provided without its required "
                f"'reasoning' item: 'rs_{rest}'.",
                param="input",
            )


def _check_pairs(items: list[Fields]) -> None:
    answered: dict[str, bool] = {}
    for item in items:
        match item.value:
            case {"type": "function_call", "call_id": call_id}:
                answered[call_id] = False
            case {"type": "function_call_output", "call_id": call_id}:
                if call_id not in answered:
                    message = f"No tool call found for function call output with call_id {call_id}."
                    raise Rejection(message, param="input")
                answered[call_id] = True
    for call_id, done in answered.items():
        if not done:
            raise Rejection(f"No tool output found for function call {call_id}.", param="input")
