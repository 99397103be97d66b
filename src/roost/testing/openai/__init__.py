"""OpenAI's Responses and Chat Completions APIs."""

from collections.abc import Mapping
from dataclasses import replace

from roost.protocol.base import JsonObject
from roost.testing.openai import chat_rules, responses_rules
from roost.testing.openai.chat_stream import ChatWriter
from roost.testing.openai.errors import error_body
from roost.testing.openai.responses_stream import ResponseWriter
from roost.testing.wire import Dialect, Rejection


def _check_headers(headers: Mapping[str, str], api_key: str) -> None:
    if not api_key:
        return
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not given:
        raise Rejection("Missing bearer or basic authentication in header", status=401)
    if given != api_key:
        masked = f"{given[:3]}***{given[-4:]}"
        raise Rejection(f"Incorrect API key provided: {masked}.", status=401, code="invalid_api_key")


def _unknown_model(name: str) -> Rejection:
    message = f"The model `{name}` does not exist or you do not have access to it."
    return Rejection(message, status=404, code="model_not_found")


def _unknown_response_model(name: str) -> Rejection:
    return Rejection(f"The requested model '{name}' does not exist.", param="model", code="model_not_found")


def model_list(name: str) -> JsonObject:
    model = {"id": name, "object": "model", "created": 1767225600, "owned_by": "system"}
    return {"object": "list", "data": [model]}


CHAT = Dialect(
    check_headers=_check_headers,
    unknown_model=_unknown_model,
    read=chat_rules.read,
    check_length=chat_rules.check_length,
    writer=ChatWriter,
    error_body=error_body,
    request_id_header="x-request-id",
)
RESPONSES = replace(
    CHAT,
    unknown_model=_unknown_response_model,
    read=responses_rules.read,
    check_length=responses_rules.check_length,
    writer=ResponseWriter,
)
