"""Runs the client scenarios of the official MCP conformance suite against Roost.

The driver does only what a person and a model would: consent, reconnect, fill in forms and call tools.
Every request to the suite's servers is Roost's own, but for the visit to the consent page.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import anyio
import httpx2
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from roost.testing import Call, ScriptedModel
from support.client import RUN_ENDS, grant, ok, text_of
from support.everything import NODE, PACKAGES
from support.forms import given, submitted
from support.mcp_server import Loopback
from support.oauth_server import query_of
from support.vaults import Vault

SUITE = PACKAGES / "node_modules/@modelcontextprotocol/conformance"
PUBLIC_URL = "https://conformance-test.local"  # the suite expects this client id, and never fetches it
_MAX_RECONNECTS = 5  # more than the suite allows, so that it is Roost that must stop asking
_SAMPLES = {"string": "text", "number": 2, "integer": 2, "boolean": True}


class Refused(Exception):
    """Roost would not connect."""


@dataclass
class Result:
    faults: list[str] = field(default_factory=list)  # the suite's failures and warnings
    passes: int = 0
    refusal: str | None = None
    tool_results: list[dict] = field(default_factory=list)

    @property
    def passed(self):
        """A scenario whose checks were all skipped has shown nothing."""
        return self.passes > 0 and not self.faults


def run_suite(roost, output, *arguments):
    """The result of each scenario, by its name."""
    results, crashes = {}, []

    def drive(scenario, url, context):
        result = results[scenario] = Result()
        try:
            result.tool_results = _Scenario(roost, scenario, url, json.loads(context or "{}")).play()
        except Refused as refusal:
            result.refusal = str(refusal)
        except Exception as crash:
            crashes.append(ExceptionGroup(scenario, [crash]))

    few = anyio.CapacityLimiter(4)  # the suite starts every scenario at once

    async def serve(request):
        form = await request.form()
        await anyio.to_thread.run_sync(drive, form["scenario"], form["url"], form["context"], limiter=few)
        return Response()

    with Loopback(Starlette(routes=[Route("/", serve, methods=["POST"])])) as driver:
        client = f"sh conformance_client.sh http://127.0.0.1:{driver.port}/"
        command = [NODE, "--import", "./conformance_loopback.mjs", SUITE / "dist/index.js", "client"]
        command += ["--command", client, "--timeout", "100000", "--output-dir", output, *arguments]
        done = subprocess.run(
            command, cwd=PACKAGES, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
        )
    if crashes:
        raise ExceptionGroup("The driver failed", crashes)
    reports = {
        re.sub(r"-\d{4}-\d\d-\d\dT.*", "", path.relative_to(output).as_posix()): json.loads(path.read_text())
        for path in output.rglob("checks.json")
    }
    announced = re.search(r"\((\d+) scenarios\)", done.stdout)
    assert reports.keys() == results.keys(), done.stdout + done.stderr
    assert len(reports) == int(announced[1]), done.stdout + done.stderr
    for scenario, checks in reports.items():
        results[scenario].passes = sum(check["status"] == "SUCCESS" for check in checks)
        results[scenario].faults = [
            f"{check['id']}: {check.get('errorMessage') or check['description']}"
            for check in checks
            if check["status"] in ("FAILURE", "WARNING")
        ]
    return results


class _Scenario:
    def __init__(self, roost, name, url, context):
        self.roost, self.name, self.url, self.context = roost, name, url, context
        self.vault = Vault(roost)
        self._is_rejected = False  # the last run met a 401

    def play(self):
        """Returns the results of the last run's calls."""
        if not self.name.startswith("auth/"):
            return self._use_tools()
        start = {"protocol": "mcp", "display_name": "Suite", "target": self.url}
        if self.name == "auth/pre-registration":
            start["oauth_client_id"] = self._save_client()
        self._consent("oauth", start)
        for _ in range(_MAX_RECONNECTS):
            results = self._use_tools()
            [credential] = self.vault.credentials()
            if credential["status"] == "active" and not self._is_rejected:
                break
            self._consent(f"{credential['id']}/oauth", {})
        return results

    def _save_client(self):
        secret = {"method": "client_secret_basic", "client_secret": self.context["client_secret"]}
        client = {
            "display_name": "Suite",
            "authorization_endpoint": f"{self.context['issuer']}/authorize",
            "token_endpoint": f"{self.context['issuer']}/token",
            "client_id": self.context["client_id"],
            "token_endpoint_auth": secret,
        }
        return ok(self.roost.post("/v1/oauth-clients", json=client))["id"]

    def _consent(self, route, body):
        started = self._post(route, body | {"redirect_uri": f"{PUBLIC_URL}/oauth/callback"})
        assert urlsplit(started["authorization_url"]).hostname == "localhost"
        page = httpx2.get(started["authorization_url"], trust_env=False, verify=False)
        self._post("oauth/complete", query_of(page.headers["location"]))

    def _post(self, route, body):
        answer = self.roost.post(f"{self.vault.path}/credentials/{route}", json=body)
        if answer.status_code == 400:
            raise Refused(answer.json()["error"]["message"])
        return ok(answer)

    def _use_tools(self):
        with ScriptedModel() as model:
            agent = self.roost.agent(model, mcp=[grant(self.url, "suite")])
            session = self.roost.session(agent, vault_ids=[self.vault.id])
            if calls := self._calls(session, model):
                model.reply(*(Call(f"mcp__suite__{call['name']}", call["arguments"]) for call in calls))
                model.reply("Done.")
                session.send("Use them.")
                while (event := session.wait("input_requested", *RUN_ENDS))["type"] == "input_requested":
                    answers = {each["id"]: _answer(each) for each in event["request"]["questions"]}
                    ok(
                        self.roost.post(
                            f"{session.path}/inputs/{event['call_id']}", json=submitted(**answers)
                        )
                    )
                assert event["type"] == "run_completed", event
        results = session.events("tool_result")
        said = [*map(text_of, results), *(event["message"] for event in session.events("error"))]
        self._is_rejected = any("HTTP 401" in text for text in said)
        return results

    def _calls(self, session, model):
        if self.name.startswith("auth/"):
            return [{"name": "test-tool", "arguments": {}}]
        if "toolCalls" in self.context:
            return self.context["toolCalls"]
        model.reply("I see them.")
        session.ask("Which tools do you have?")
        schemas = {
            tool["name"].removeprefix("mcp__suite__"): tool["input_schema"]
            for tool in model.requests[-1].body.get("tools", [])
            if tool["name"].startswith("mcp__suite__")
        }
        if self.name == "json-schema-2020-12-preservation":
            seen = schemas["json_schema_2020_12_tool"]
            return [{"name": "json_schema_echo", "arguments": {"schema": seen}}]
        return [{"name": name, "arguments": _sample(schema)} for name, schema in schemas.items()]


def _sample(schema):
    properties = schema.get("properties", {})
    return {name: _SAMPLES.get(properties[name].get("type"), {}) for name in schema.get("required", [])}


def _answer(question):
    """Submits a field as Roost filled it in. The suite's other fields all ask for a confirmation."""
    return given(question.get("default", True))
