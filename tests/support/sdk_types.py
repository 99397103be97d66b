"""Checks each request that Roost sends to a scripted model, in any test, against the official SDK's types.

Pydantic cannot do this: it checks an `Iterable` only when it is read, and passes over unknown keys.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints

import pytest
from typing_extensions import is_typeddict

from roost.testing import ScriptedModel

_PARAMS = {
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
    "anthropic_beta": ("anthropic.types.beta.message_create_params", "MessageCreateParamsStreaming"),
    "openai_responses": ("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    "openai_chat": ("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
}
# What Roost sends on purpose although the SDK lacks it: a pattern for the fault, and one for the model.
_BEYOND_THE_SDK = {
    # The SDK speaks a later version of the API than 2023-06-01, which has no sampling.
    "anthropic": [(r"body\.(temperature|top_p): unknown key", "")],
    "openai_responses": [(r"body\.cache_control: unknown key", "anthropic/claude")],
    "openai_chat": [
        # DeepSeek's, OpenRouter's and Gemini's, which go back only to a server that sent them.
        (r"body\.messages\[\d+\]\.reasoning(_content|_details)?: unknown key", ""),
        (r"body\.messages\[\d+\](\.tool_calls\[\d+\])?\.extra_content: unknown key", ""),
        (r"body\.messages\[\d+\]\.content\[\d+\]\.cache_control: unknown key", "anthropic/claude"),
        (r"body\.messages\[\d+\]\.content\[0\]: no variant has the type 'thinking'", "mistral|magistral"),
    ],
}


def faults_of(request):
    betas = [each.strip() for each in request.headers.get("anthropic-beta", "").split(",") if each]
    module, name = _PARAMS["anthropic_beta" if betas and request.format == "anthropic" else request.format]
    found = _faults(request.body, getattr(import_module(module), name), "body")
    allowed = [
        fault
        for fault, model in _BEYOND_THE_SDK[request.format]
        if re.search(model, request.body.get("model", ""))
    ]
    return [fault for fault in found if not any(re.fullmatch(pattern, fault) for pattern in allowed)]


@cache
def _fields(typed_dict):
    hints = get_type_hints(typed_dict, include_extras=True)
    return hints, [name for name, hint in hints.items() if get_origin(hint) is Required]


@cache
def _unwrapped(hint):
    """The hint, its origin and its arguments, without `Required` and the like."""
    while get_origin(hint) in (Required, NotRequired, Annotated):
        hint = get_args(hint)[0]
    return hint, get_origin(hint), get_args(hint)


def _faults(value, hint, path):
    hint, origin, arguments = _unwrapped(hint)
    if hint in (object, Any):
        return []
    if origin is Literal:
        fits = any(value == each and type(value) is type(each) for each in arguments)
    elif origin in (Union, UnionType):
        return _union_faults(value, arguments, path)
    elif is_typeddict(hint):
        if fits := isinstance(value, dict):
            return _object_faults(value, hint, path)
    elif origin in (dict, Mapping):
        if fits := isinstance(value, dict):
            return [fault for key in value for fault in _faults(value[key], arguments[1], f"{path}.{key}")]
    elif origin and issubclass(origin, Iterable):
        if fits := isinstance(value, list):
            return [f for at, each in enumerate(value) for f in _faults(each, arguments[0], f"{path}[{at}]")]
    else:
        fits = type(value) in {float: (float, int), None: (NoneType,)}.get(hint, (hint,))
    return [] if fits else [f"{path}: {value!r:.60} is of the wrong type or value"]


def _object_faults(value, typed_dict, path):
    hints, required = _fields(typed_dict)
    found = [f"{path}.{name}: missing" for name in required if name not in value]
    for key, each in value.items():
        if key in hints:
            found += _faults(each, hints[key], f"{path}.{key}")
        elif not _is_open(typed_dict):
            found.append(f"{path}.{key}: unknown key")
    return found


def _is_open(typed_dict):
    return getattr(typed_dict, "__extra_items__", None) is object


def _union_faults(value, variants, path):
    """Nothing if a variant fits, and otherwise the faults of the closest."""
    if isinstance(value, dict):
        variants = _tagged(variants, str(value.get("type")), str(value.get("role")))
        if not variants:
            return [f"{path}: no variant has the type {value.get('type') or value.get('role')!r}"]
    tried = []
    for variant in variants:
        if not (found := _faults(value, variant, path)):
            return []
        tried.append(found)
    return min(tried, key=lambda found: (found[0].startswith(f"{path}:"), len(found)))


@cache
def _tagged(variants, kind, role):
    """The variants that an object with this `type` and `role` could be."""

    def could_be(variant):
        variant, origin, _ = _unwrapped(variant)
        if not is_typeddict(variant):
            return origin in (dict, Mapping, Union) or variant is object
        hints, tags = _fields(variant)[0], {"type": kind, "role": role}
        return not any(
            _faults(tag, hints[key], "") for key, tag in tags.items() if key in hints and tag != "None"
        )

    return tuple(filter(could_be, variants))


def _is_roosts_call(request):
    """Tests also send requests of their own, and a connection test may send one with no input on purpose."""
    is_probe = request.body.keys() <= {"model", "stream", "anthropic_version"}
    return request.headers.get("user-agent") == "roost" and not is_probe


@pytest.fixture(scope="session", autouse=True)
def _requests_fit_the_sdks():
    leave = ScriptedModel.__exit__

    def leave_and_check(model, kind, error, traceback):
        leave(model, kind, error, traceback)
        ours = filter(_is_roosts_call, model.requests)
        if error is None and (found := {fault for each in ours for fault in faults_of(each)}):
            raise AssertionError("Requests do not fit the SDK's types:\n" + "\n".join(sorted(found)[:20]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScriptedModel, "__exit__", leave_and_check)
        yield
