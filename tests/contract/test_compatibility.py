"""The API may grow, and must not break a client that was written for the committed baseline."""

import json

import pytest

from roost.app import openapi_document
from support.api_breaks import BASELINE, baseline_text, breaks

TEXT = {"type": "string"}
NULL = {"type": "null"}


def test_the_api_breaks_no_client_of_the_baseline():
    found = breaks(json.loads(BASELINE.read_text()), openapi_document())

    assert not found, "\n".join([*found, "See docs/development.md."])


class Edited:
    """The baseline, with a handle on each part that the tests change."""

    def __init__(self):
        self.document = json.loads(BASELINE.read_text())
        self.paths, self.schemas = self.document["paths"], self.document["components"]["schemas"]
        self.listing, self.creating = self.paths["/v1/agents"]["get"], self.paths["/v1/agents"]["post"]
        self.query = {each["name"]: each for each in self.listing["parameters"]}
        self.input = self._behind(self.creating["requestBody"])
        self.answer = self._behind(self.creating["responses"]["201"])
        self.name = self.input["properties"]["name"]
        page = self._behind(self.paths["/v1/sessions/{session_id}/events"]["get"]["responses"]["200"])
        self.events = self._resolved(page["properties"]["items"]["items"])["oneOf"]

    def _behind(self, message):
        return self._resolved(message["content"]["application/json"]["schema"])

    def _resolved(self, schema):
        return self.schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def breaks_after(edit):
    edit(api := Edited())
    return breaks(Edited().document, api.document)


def add_required(schema, name):
    schema["properties"][name] = TEXT
    schema["required"].append(name)


def rename_schemas(api):
    renamed = json.dumps(api.paths), json.dumps({f"V2{name}": each for name, each in api.schemas.items()})
    api.document["paths"], api.document["components"]["schemas"] = (
        json.loads(text.replace("#/components/schemas/", "#/components/schemas/V2")) for text in renamed
    )


BREAKING = {
    "GET /v1/agents: the route is gone": lambda api: api.paths["/v1/agents"].pop("get"),
    "POST /v1/agents: answer 201 is gone": lambda api: api.creating["responses"].pop("201"),
    "GET /v1/agents: answer 200.items[].name is gone": lambda api: api.answer["properties"].pop("name"),
    "answer 201.name may now be absent": lambda api: api.answer["required"].remove("name"),
    "answer 201.name may now be null": lambda api: api.answer["properties"].update(
        name={"anyOf": [TEXT, NULL]}
    ),
    "answer 201.name may now be integer": lambda api: api.answer["properties"].update(
        name={"type": "integer"}
    ),
    'answer 200.items[] is no longer {"type": ': lambda api: api.events.pop(),
    "answer 200.items[].error is gone": lambda api: api.schemas["RunFailed"]["properties"].pop("error"),
    "POST /v1/agents: body.team is now required": lambda api: add_required(api.input, "team"),
    "GET /v1/agents: query limit is now required": lambda api: api.query["limit"].update(required=True),
    "query limit is gone": lambda api: api.listing["parameters"].remove(api.query["limit"]),
    "query limit has a narrower maximum": lambda api: api.query["limit"]["schema"].update(maximum=10),
    "query limit has another default": lambda api: api.query["limit"]["schema"].update(default=1),
    'query order no longer takes "asc"': lambda api: api.query["order"]["schema"].update(enum=["desc"]),
    "query after no longer takes null": lambda api: api.query["after"]["schema"]["anyOf"].remove(NULL),
    "body.name no longer takes string": lambda api: api.name.update(type="integer"),
    "body.name has a narrower minLength": lambda api: api.name.update(minLength=5),
    "body.name has a narrower pattern": lambda api: api.name.update(pattern="^a"),
    "body.name has a narrower set of values": lambda api: api.name.update(enum=["a"]),
    "tools[].* no longer takes any value": lambda api: api.schemas["ClientTool"].update(
        additionalProperties=False
    ),
    "it needs another credential": lambda api: api.paths["/healthz"]["get"].update(security=[{"bearer": []}]),
}
HARMLESS = {
    "a route": lambda api: api.paths.update({"/v1/teams": {"get": api.listing}}),
    "an optional input": lambda api: api.input["properties"].update(team=TEXT),
    "a parameter": lambda api: api.listing["parameters"].append({"in": "query", "name": "a", "schema": TEXT}),
    "an answer's field": lambda api: add_required(api.answer, "team"),
    "a kind of event": lambda api: api.events.insert(
        0, {"type": "object", "properties": {"type": {"const": "new"}}}
    ),
    "a wider bound": lambda api: api.query["limit"]["schema"].update(maximum=10_000),
    "a wider type": lambda api: api.input["properties"].update(name={"anyOf": [api.name, NULL]}),
    "an input made optional": lambda api: api.input["required"].remove("name"),
    "renamed schemas": rename_schemas,
}


@pytest.mark.parametrize("report", BREAKING)
def test_a_breaking_change_is_caught_and_named(report):
    found = breaks_after(BREAKING[report])

    assert any(report in each for each in found), found


@pytest.mark.parametrize("change", HARMLESS)
def test_an_addition_is_allowed(change):
    assert breaks_after(HARMLESS[change]) == []


def test_a_baseline_drops_prose_and_keeps_a_field_that_is_named_like_it():
    schema = {"description": "Prose", "properties": {"description": TEXT | {"title": "Prose"}}}

    kept = json.loads(baseline_text({"paths": {}, "components": {"schemas": {"Tool": schema}}}))

    assert kept["components"]["schemas"] == {"Tool": {"properties": {"description": TEXT}}}
