"""Requests to the scripted model with no SDK in between, so that they can be as wrong as a test needs."""

import base64
import io
import json
from http.client import HTTPConnection

import pytest
from PIL import Image

PATHS = {
    "anthropic": "/v1/messages",
    "openai_responses": "/v1/responses",
    "openai_chat": "/v1/chat/completions",
}
HI = {"role": "user", "content": "hi"}


def send(model, wire, headers=None, /, **fields):
    """Posts a valid request with `fields` laid over it. A header set to None is left out."""
    body = {"model": model.name, "input" if wire == "openai_responses" else "messages": [HI]}
    usual = {"authorization": f"Bearer {model.api_key}", "connection": "close"}
    if wire == "anthropic":
        body["max_tokens"] = 2000
        usual["anthropic-version"] = "2023-06-01"
    headers = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
    connection = HTTPConnection("127.0.0.1", model.port, timeout=30)
    connection.request("POST", PATHS[wire], json.dumps(body | fields), headers)
    return connection


def answer(model, wire, headers=None, /, **fields):
    connection = send(model, wire, headers, **fields)
    try:
        with connection.getresponse() as response:
            return response.status, json.load(response)
    finally:
        connection.close()


def accepted(model, wire, headers=None, /, **fields):
    status, body = answer(model, wire, headers, **fields)
    if status != 200:
        pytest.fail(f"{status}: {body}")
    return body


def refused(model, wire, headers=None, /, *, status=400, **fields):
    """The error's message, which is also taken out of the model's refusals."""
    actual, body = answer(model, wire, headers, **fields)
    if actual != status or model.refusals.pop() != f"{wire}: {body['error']['message']}":
        pytest.fail(f"{actual}: {body}")
    return body["error"]["message"]


def picture(kind="PNG", width=1):
    data = io.BytesIO()
    Image.new("RGB", (width, 1)).save(data, kind)
    return base64.b64encode(data.getvalue()).decode()
