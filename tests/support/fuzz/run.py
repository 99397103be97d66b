"""One run over every operation of the OpenAPI document, and what it found."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import schemathesis
from schemathesis.engine import events, from_schema

from roost.testing import ScriptedModel
from support.client import ok
from support.fuzz.aim import BY_LABEL, Aim
from support.fuzz.offline import is_offline
from support.mcp_server import McpServer
from support.oauth_server import OAuthServer
from support.server import Server

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


@dataclass
class Findings:
    statuses: dict = field(default_factory=lambda: defaultdict(Counter))  # by operation
    faults: dict = field(default_factory=dict)  # one example of each kind, by operation

    def add(self, event):
        match event:
            case events.NonFatalError(label=label, value=error):
                self.faults.setdefault(f"{label}: {type(error).__name__}", event.info.format())
            case events.ScenarioFinished(recorder=recorder):
                answers = [each.response for each in recorder.interactions.values() if each.response]
                self.statuses[recorder.label].update(answer.status_code for answer in answers)
                for info in [each.failure_info for checks in recorder.checks.values() for each in checks]:
                    if info:
                        example = f"{info.failure.message}\n{info.code_sample}"
                        self.faults.setdefault(f"{recorder.label}: {info.failure.title}", example)

    def require_depth(self):
        """A run that is refused everywhere would find nothing, and must not pass."""
        for label, route in BY_LABEL.items():
            seen = self.statuses[label]
            first = next(iter(seen), None)  # a later refusal may have the listed status by chance
            if not (first == route.gives if route.gives else any(200 <= each < 300 for each in seen)):
                self.faults[f"{label}: never admitted"] = f"Its statuses were {dict(seen)}."


def fuzz(data, *, seed, examples, boundaries, database_url=None):
    assert is_offline(), "generated URLs must have no network to reach"
    findings, crm = Findings(), OAuthServer()
    with ScriptedModel(respond=lambda _: ["Done."]) as model, McpServer() as mcp:
        roost = Server(data, database_url=database_url, app_ack_timeout_secs=3600)
        try:
            aim = Aim(roost, model, mcp, crm, seed)

            @schemathesis.hook
            def before_call(context, case, kwargs):
                aim(case)
                kwargs["allow_redirects"] = False

            for part in _in_order(ok(roost.get("/openapi.json"))):
                config = _config(roost.url, seed, examples, boundaries)
                for event in from_schema(schemathesis.openapi.from_dict(part, config=config)).execute():
                    findings.add(event)
        finally:
            roost.stop()
            crm.stop()
        model.refusals.clear()  # generated providers have wrong keys and models
    findings.require_depth()
    if "Traceback" in (printed := "".join(roost.output)):
        findings.faults["The server logged a fault"] = printed
    return findings


def _in_order(document):
    """The document in two parts: all that leaves things in place, and then the deletions, innermost first."""
    lines = [label.split() for label in BY_LABEL]
    deletions = [line for line in reversed(lines) if line[0] == "DELETE"]
    for chosen in ([line for line in lines if line not in deletions], deletions):
        paths = defaultdict(dict)
        for method, path in chosen:
            paths[path][method.lower()] = document["paths"][path][method.lower()]
        yield document | {"paths": dict(paths)}


def _config(url, seed, examples, boundaries):
    as_listed = {"operation-ordering": "none", "extra-data-sources": {"responses": False}}
    return schemathesis.Config.from_dict(
        {
            "base-url": url,
            "seed": seed,
            "continue-on-failure": True,
            "request-timeout": 60,
            "suppress-health-check": ["all"],
            "warnings": False,
            "cache": {"enabled": False},
            "analysis": {"constants": {"enabled": False}},
            "checks": {"enabled": False} | {name: {"enabled": True} for name in CHECKS},
            "generation": {
                "mode": "all",
                "max-examples": examples,
                "no-shrink": True,
                "database": "none",
                "with-security-parameters": False,
            },
            "phases": {
                "examples": {"enabled": False},
                "coverage": as_listed | {"enabled": boundaries, "unexpected-methods": []},
                "fuzzing": as_listed | {"error-feedback": {"enabled": False}},
                "stateful": {"enabled": False},
            },
        }
    )
