"""The model is shown a schema that providers accept, and its arguments are held to the original."""

import asyncio
import json

import httpx2
import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roost.protocol.base import new_id
from roost.tools.checks import arguments
from roost.tools.checks.checker import Checker
from roost.tools.checks.schemas import adapt
from roost.tools.failure import Failure

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def having(**properties):
    return {"type": "object", "properties": properties}


def refusal(schema, given):
    return asyncio.run(arguments.refusal(Checker(new_id()), schema, given))


def adapted(schema):
    return adapt(json.dumps(schema).encode())


# Each with arguments that it admits, and arguments that it does not.
ODD = {
    "allOf at the root": (
        {"allOf": [having(a=TEXT) | {"required": ["a"]}, having(b=NUMBER)]},
        {"a": "x", "b": 1},
        {"b": 1},
    ),
    "oneOf at the root": (
        {
            "oneOf": [
                having(a=TEXT) | {"required": ["a"]},
                having(a=NUMBER, b=TEXT) | {"required": ["a", "b"]},
            ]
        },
        {"a": 1, "b": "x"},
        {"a": 1},
    ),
    "not at the root": (having(a=TEXT) | {"not": {"required": ["b"]}}, {"a": "x"}, {"b": 1}),
    "$ref at the root": (
        {"$ref": "#/definitions/A", "definitions": {"A": having(a=TEXT)}},
        {"a": ""},
        {"a": 1},
    ),
    "recursion": (having(a=TEXT, next={"$ref": "#"}), {"next": {"a": "x"}}, {"next": {"next": {"a": 1}}}),
    "$ref into a branch": (
        {"allOf": [having(a=TEXT), having(b={"$ref": "#/allOf/0/properties/a"})]},
        {"b": "x"},
        {"b": 1},
    ),
    "an old tuple": (having(a={"type": "array", "items": [TEXT, NUMBER]}), {"a": ["x", 1]}, {"a": [1, 1]}),
    "an old bound": (having(a=NUMBER | {"minimum": 0, "exclusiveMinimum": True}), {"a": 1}, {"a": 0}),
    "an array of anything": (having(a={"type": "array"}), {"a": [1]}, {"a": 1}),
    "look-ahead": (having(a=TEXT | {"pattern": r"^(?!x)\p{L}+$"}), {"a": "語"}, {"a": "xy"}),
    "a date": (having(a=TEXT | {"pattern": r"^\d{4}-\d\d\s?[\w.-]+?$"}), {"a": "2026-01 x"}, {"a": "x"}),
    "Japanese names": (having(氏名=TEXT) | {"required": ["氏名"]}, {"氏名": "x"}, {"氏名": 1}),
    "names that are keywords": (having(id=TEXT, pattern=TEXT, items=True), {"id": "x"}, {"id": 1}),
}


@pytest.mark.parametrize(("schema", "good", "bad"), ODD.values(), ids=ODD)
def test_an_odd_schema_is_adapted_and_still_enforced(schema, good, bad):
    shown, original = adapted(schema)
    assert shown["type"] == "object"
    assert not {"allOf", "anyOf", "oneOf", "not", "enum", "$ref"} & set(shown)
    assert all(name.isascii() for name in shown["properties"])
    assert all(name in json.dumps(shown, ensure_ascii=False) for name in good)
    assert jsonschema_rs.Draft202012Validator(shown).is_valid(good)
    assert refusal(original or shown, good) is None
    assert "do not fit" in refusal(original or shown, bad)


def test_an_ordinary_schema_is_shown_as_it_is():
    schema = having(a=TEXT | {"pattern": "^[a-z]+$"}, b={"$ref": "#/$defs/B"}) | {"$defs": {"B": NUMBER}}
    assert adapted(schema | {"$schema": "http://json-schema.org/draft-07/schema#"}) == (schema, None)


def test_what_a_provider_would_refuse_is_filled_in_or_put_in_words():
    shown, _ = adapted(having(a={"type": "array"}, b=TEXT | {"pattern": r"^\p{L}$"}))
    assert shown["properties"] == {
        "a": {"type": "array", "items": {}},
        "b": TEXT | {"description": r"Must match the regular expression ^\p{L}$"},
    }


def test_a_refusal_names_the_argument_and_stays_short():
    text = refusal(having(order=having(count=NUMBER)), {"order": {"count": "9" * 100_000}})
    assert "order.count" in text
    assert text.endswith('is not of type "integer"')
    assert len(text) < 1000


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^(?=a)(a+)+\1$"])
def test_a_pattern_cannot_take_for_ever(pattern):
    assert refusal(having(a=TEXT | {"pattern": pattern}), {"a": "a" * 200 + "!"})


def test_a_remote_reference_is_never_fetched(mcp):
    with pytest.raises(Failure, match=r"\$ref"):
        adapted(having(a={"$ref": mcp.url}))
    assert refusal(having(a={"$ref": mcp.url}), {"a": 1})
    adapted(having(a=TEXT) | {"$schema": mcp.url})
    assert mcp.requests == []


def test_references_that_multiply_or_go_round_are_refused():
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 4} for n in range(20)} | {"20": TEXT}
    for definitions in (doubling, {"0": {"anyOf": [{"$ref": "#/$defs/0"}]}}):
        with pytest.raises(Failure, match="too complex"):
            adapted(having(a={"$ref": "#/$defs/0"}) | {"$defs": definitions})


KEYWORDS = st.sampled_from(
    [
        *(
            "type",
            "properties",
            "required",
            "items",
            "prefixItems",
            "additionalItems",
            "allOf",
            "oneOf",
            "not",
        ),
        *(
            "$ref",
            "$defs",
            "$id",
            "$schema",
            "pattern",
            "description",
            "exclusiveMinimum",
            "minimum",
            "a",
            "語",
        ),
    ]
)
LEAVES = st.sampled_from(
    [
        None,
        True,
        False,
        1,
        "object",
        "array",
        "#",
        "#/$defs/a",
        "(",
        "http://json-schema.org/draft-04/schema#",
    ]
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3)
)


@given(st.dictionaries(KEYWORDS, VALUES, max_size=3), st.booleans())
@settings(max_examples=300, deadline=None, derandomize=True)
@pytest.mark.slow
def test_any_schema_is_either_adapted_to_the_current_draft_or_refused_with_a_reason(schema, nested):
    try:
        shown, _ = adapted(having(a=schema) if nested else schema)
    except Failure:
        return
    jsonschema_rs.Draft202012Validator(shown, offline=True)
    assert shown["type"] == "object"


def test_llama_cpp_accepts_every_adapted_schema(real_model):
    tools = [
        {
            "type": "function",
            "function": {"name": f"t{n}", "description": "", "parameters": adapted(schema)[0]},
        }
        for n, (schema, _, _) in enumerate(ODD.values())
    ]
    response = httpx2.post(
        f"{real_model.base_url('openai_chat')}/chat/completions",
        headers={"authorization": f"Bearer {real_model.api_key}"},
        json={"messages": [{"role": "user", "content": "Hi"}], "tools": tools, "max_tokens": 1},
        timeout=60,
        trust_env=False,
    )
    assert response.status_code == 200, response.text
