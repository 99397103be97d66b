"""What OpenAI's Chat Completions API refuses."""

import re

from roost.testing.openai.fields import EFFORTS, Fields, read_function, read_image
from roost.testing.request import Request
from roost.testing.wire import Rejection, parsed

PARAMETERS = """audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
    max_tokens messages metadata modalities model moderation n parallel_tool_calls prediction presence_penalty
    prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort response_format
    safety_identifier seed service_tier stop store stream stream_options temperature tool_choice tools
    top_logprobs top_p user verbosity web_search_options"""
_MISTRAL = re.compile("mistral|magistral")


def read(request: Request) -> None:
    body = Fields(request.body)
    _check_parameters(body)
    tools = body.children("tools") if body.has("tools") else []
    if len(tools) > 128:
        fault = "array too long. Expected an array with maximum length 128."
        raise body.fault("tools", fault, "array_above_max_length")
    for tool in tools:
        if tool.choice("type", ("function", "custom")) == "function":
            request.tools.append(read_function(tool.child("function"), 64))
    messages = body.some_children("messages")
    for message in messages:
        _read_message(request, message)
    _check_pairs(messages)


def check_length(request: Request, tokens: int, window: int) -> None:
    output = request.body.get("max_completion_tokens") or request.body.get("max_tokens") or 0
    if tokens + output > window:
        raise Rejection(
            f"This model's maximum context length is {window} tokens. However, you requested "
            f"{tokens + output} tokens ({tokens} in the messages, {output} in the completion). "
            "Please reduce the length of the messages or completion.",
            param="messages",
            code="context_length_exceeded",
        )


def _check_parameters(body: Fields) -> None:
    body.only(PARAMETERS)
    body.need("model", str)
    body.at_least("max_tokens", 1)
    body.at_least("max_completion_tokens", 1)
    if body.has("max_tokens") and body.has("max_completion_tokens"):
        raise Rejection(
            "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
            param="max_tokens",
            code="invalid_parameter_combination",
        )
    if body.has("reasoning_effort"):
        body.choice("reasoning_effort", EFFORTS)
    if body.get("prompt_cache_key", str):
        body.sized("prompt_cache_key", 64)
    if body.get("stream_options", dict) is not None and not body.get("stream", bool):
        message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        raise Rejection(message, param="stream_options")
    for key in ("tool_choice", "parallel_tool_calls"):
        if body.has(key) and not body.has("tools"):
            raise body.fault(key, f"'{key}' is only allowed when 'tools' are specified.", None)


def _read_message(request: Request, message: Fields) -> None:
    role = message.choice("role", ("system", "developer", "user", "assistant", "tool"))
    calls = message.some_children("tool_calls") if role == "assistant" and message.has("tool_calls") else []
    if role == "assistant" and (
        thinking := message.value.get("reasoning_content") or message.value.get("reasoning")
    ):
        request.transcript.append(("thinking", str(thinking)))
    if isinstance(content := message.value.get("content"), list):
        for part in message.some_children("content"):
            _read_part(request, role, part)
    elif content is None:
        if not calls:
            raise message.fault("content", "expected a string, got null.", None)
    elif message.need("content", str) or not calls:
        _note(request, role, content)
    for call in calls:
        call.sized("id", 64)
        call.choice("type", ("function",))
        function = call.child("function")
        request.transcript.append(("call", function.name(128), parsed(function.need("arguments", str))))


def _read_part(request: Request, role: str, part: Fields) -> None:
    if (
        role == "assistant"
        and part.value.get("type") == "thinking"
        and _MISTRAL.search(request.body["model"])
    ):
        request.transcript += [("thinking", each.need("text", str)) for each in part.children("thinking")]
        return
    match part.choice("type", ("text", "image_url", "input_audio", "refusal", "file")):
        case "text":
            _note(request, role, part.need("text", str))
        case "image_url" if role == "user":
            request.transcript.append(("image", read_image(part.child("image_url"), "url")))
        case "image_url":
            raise Rejection(
                f"Invalid '{part.path}'. Image URLs are only allowed for messages with role 'user', but this "
                f"message with role '{role}' contains an image URL.",
                param=part.path,
                code="invalid_value",
            )


def _note(request: Request, role: str, text: str) -> None:
    match role:
        case "user" | "assistant":
            request.transcript.append((role, text))
        case "tool":
            request.transcript.append(("result", text))
        case _:
            request._instruct(text)


def _check_pairs(messages: list[Fields]) -> None:
    calls: list[str] = []
    answered: set[str] = set()
    for message in messages:
        if message.value["role"] != "tool":
            _check_answered(calls, answered)
            made = message.value.get("tool_calls") if message.value["role"] == "assistant" else None
            calls, answered = [call["id"] for call in made or ()], set()
            continue
        call_id = message.need("tool_call_id", str)
        if not calls:
            fault = "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
        elif call_id not in calls:
            fault = f"'tool_call_id' of '{call_id}' not found in 'tool_calls' of previous message."
        elif call_id in answered:
            fault = f"Duplicate value for 'tool_call_id' of '{call_id}'."
        else:
            answered.add(call_id)
            continue
        raise Rejection(f"Invalid parameter: {fault}", param=message.at("tool_call_id"))
    _check_answered(calls, answered)


def _check_answered(calls: list[str], answered: set[str]) -> None:
    if missing := [call_id for call_id in calls if call_id not in answered]:
        raise Rejection(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following tool_call_ids did not have response messages: "
            f"{', '.join(missing)}",
            param="messages",
        )
