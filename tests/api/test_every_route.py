"""The table in `support/routes.py`, tried by everyone who must be refused and then by the right caller."""

import json
import re
from functools import cache
from typing import get_args
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest

from roost.protocol.sessions import Scope
from roost.testing import Call
from roost.workspace.access import KEY_PERMISSIONS
from support.attachments import ENABLED
from support.box import EXEC, box_grant
from support.client import Client, grant, ok
from support.keys import bearer_of, new_key, new_token
from support.routes import (
    ADMIN,
    ANYONE,
    APP,
    BUNDLES,
    CLIENT,
    CREDENTIAL,
    MEMBER,
    NAME,
    RATE,
    ROUTES,
    START,
    USER,
    USER_OR_KEY,
    WORKSPACE_ADMIN,
)
from support.tenants import invite, member_client, new_workspace
from support.volume import platform_grant

PLACEHOLDER = re.compile(r"\{(\w+)\}")
QUESTION = {"id": "sure", "prompt": "Sure?", "widget": "confirm"}


def filled(value, names):
    return json.loads(PLACEHOLDER.sub(lambda match: names[match[1]], json.dumps(value)))


def all_but(one, of):
    return tuple(each for each in of if each != one)


class Tenant:
    """A workspace that holds one of everything. `names` has what the table's placeholders stand for."""

    def __init__(self, roost, model, mcp, crm):
        self._model, self.key = model, cache(self._key)
        self.id = new_workspace(roost)
        self.admin = Client(roost.url, roost.user_token, self.id)
        self.names = names = {"workspace_id": self.id, "peer": crm.origin}
        names |= {"version": "1", "area": "tmp", "path": "a.txt", "name": "box"}

        def make(path, body):
            return ok(self.admin.post(filled(path, names), json=filled(body, names)))["id"]

        provider = self.admin.provider(model)
        agent = self.admin.agent(
            model,
            provider=provider,
            mcp=[grant(mcp, deploy="require_approval")],
            functions=[platform_grant("files")],
            sandboxes=[box_grant()],
            attachments=ENABLED,
            builtin={"ask_user": {"widgets": [{"type": "confirm"}]}},
        )
        for kind, pack in BUNDLES.items():
            names[f"{kind}_id"] = ok(self.admin.post(f"/v1/{kind}s", content=pack()))[f"{kind}_id"]
        names |= {"provider_id": provider["id"], "agent_id": agent["id"]}
        names["api_key_id"] = new_key(self.admin)["id"]
        names["oauth_client_id"] = make("/v1/oauth-clients", CLIENT)
        names["vault_id"] = make("/v1/vaults", NAME)
        credentials = f"/v1/vaults/{names['vault_id']}/credentials"
        names["credential_id"] = make(credentials, CREDENTIAL | {"target": mcp.url})
        starter = roost.as_token(self.key(("credential.manage",)))
        started = ok(starter.post(f"{credentials}/oauth", json=filled(START, names)))
        [names["state"]] = parse_qs(urlsplit(started["authorization_url"]).query)["state"]
        self.session, of_session = self.new_session()
        names |= of_session
        link = ok(self.admin.get(f"{self.session.path}/attachments/{names['attachment_id']}/link"))
        names["ticket"] = link["url"].rpartition("/")[2]

    def new_session(self):
        """It has files and an image, and waits on a form, an app and two approvals, so one is always left."""
        session = self.admin.session({"id": self.names["agent_id"]})
        self._model.reply(Call(EXEC, {"command": "true"}))
        self._model.reply("Started.")
        session.ask("Start the sandbox")
        self._model.reply(Call("mcp__crm__picture", {}))
        self._model.reply(
            *(Call("mcp__crm__deploy", {"target": target}) for target in "ab"),
            Call("builtin__ask_user__ask", {"questions": [QUESTION]}),
            Call("client__page__zoom", {}),
        )
        app = ok(self.admin.post(f"{session.path}/clients", json=APP))
        ok(self.admin.put(session.path + filled("/volume/{area}/{path}", self.names), content=b"A"))
        session.send("Go", attached := session.upload("a.txt", b"A"))
        [image] = [each["data"] for each in session.wait("tool_result")["content"] if each["type"] == "image"]
        return session, {
            "session_id": session.id,
            "token_id": new_token(self.admin, session)["id"],
            "run_id": session.events("run_queued")[0]["run_id"],
            "sha256": image["sha256"],
            "client_id": app["id"],
            "attachment_id": attached["id"],
            "approval": session.wait("approval_requested")["call_id"],
            "form": session.events("input_requested")[0]["call_id"],
            "app": session.events("client_tool_dispatched")[0]["call_id"],
        }

    def token(self, session, scopes):
        return new_token(self.admin, session, scopes=scopes)["session_token"]

    def _key(self, permissions=KEY_PERMISSIONS):
        return new_key(self.admin, permissions)["secret"]


class Trial:
    def __init__(self, roost, model, mcp, crm):
        self.http, admin = roost.as_token(None).http, roost.as_user()
        self.ours, self.theirs = Tenant(roost, model, mcp, crm), Tenant(roost, model, mcp, crm)
        self.sibling, self.of_sibling = self.ours.new_session()
        ok(self.ours.admin.post(f"{self.sibling.path}/sandboxes/box/retire"))
        member, workspace_admin, subject = (member_client(roost, [self.ours.id]) for _ in range(3))
        outsider = member_client(roost, [self.theirs.id])
        for tenant, promoted in ((self.ours, workspace_admin), (self.theirs, outsider)):
            ok(admin.put(f"/v1/workspaces/{tenant.id}/members/{promoted.id}", json={"role": "admin"}))
        people = {USER: outsider, MEMBER: member, WORKSPACE_ADMIN: workspace_admin, ADMIN: admin}
        self.tokens = {who: bearer_of(client) for who, client in people.items()} | {ANYONE: None}
        self.names = self.ours.names | {
            "user_id": subject.id,
            "newcomer_id": outsider.id,
            "invitation_id": invite(admin)["id"],
            "rate_id": ok(admin.put("/v1/organization/rates", json=RATE))["id"],
        }

    def call(self, route, token, names=None, *, name_workspace=True):
        names = self.names | (names or {})
        names["call_id"] = names[route.call]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        if name_workspace and ("{" not in route.url or token in self.tokens.values()):
            headers["Kikuvi-Workspace"] = self.ours.id
        body = {"content": route.body()} if callable(route.body) else {"json": filled(route.body, names)}
        with self.http.stream(route.method, filled(route.url, names), headers=headers, **body) as response:
            endless = response.headers.get("content-type", "").startswith("text/event-stream")
            return response.status_code, "" if endless else response.read().decode("latin-1")

    def refused(self, route):
        """Who must be refused, their token, and the status."""
        ours, of_session = self.ours, "{session_id}" in route.url
        for_keys = route.needs in KEY_PERMISSIONS or "{workspace_id}" in route.url
        yield "no token", None, 401
        for kind in ("ak", "at", "st"):
            yield f"a wrong sbk_{kind}", f"sbk_{kind}_wrong", 401
        yield "another session's token", self.sibling.created["session_token"], 404 if of_session else 401
        if route.needs == USER_OR_KEY:
            return
        lacking = ours.key(all_but(route.needs, KEY_PERMISSIONS))
        yield "a key lacking the permission", lacking, 403 if for_keys else 401
        hidden = 404 if for_keys else 401
        yield "another workspace's key", self.theirs.key(), hidden if "{" in route.url else 403
        if of_session:
            token = ours.token(ours.session, all_but(route.scope, get_args(Scope)))
            yield "its own token, lacking the scope", token, 403 if route.scope else 401
        if route.needs != USER:
            yield "another workspace's admin", self.tokens[USER], 403 if route.needs == ADMIN else 404
        if route.needs in (ADMIN, WORKSPACE_ADMIN):
            yield "a plain member", self.tokens[MEMBER], 403

    def breaches(self, route):
        for who, token, expected in self.refused(route):
            status, body = self.call(route, token)
            if status != expected:
                yield f"{who} got {status}, not {expected}: {body}"
        if route.needs not in KEY_PERMISSIONS:
            return
        stranger, ids = self.theirs.key(), PLACEHOLDER.findall(route.url)
        if ids and self.call(route, stranger) != self.call(route, stranger, {ids[0]: str(uuid4())}):
            yield "another workspace can tell it from what does not exist"
        # Both workspaces have an image of the same digest, a file of the same path, and a version 1.
        if any(name.endswith("_id") for name in ids[1:]):
            status, body = self.call(route, stranger, {ids[0]: self.theirs.names[ids[0]]})
            if status != 404:
                yield f"another workspace got {status} for it, under a parent of their own: {body}"
        if not ids:
            _, body = self.call(route._replace(body=None), stranger, name_workspace=False)
            if any(value in body for name, value in self.names.items() if name.endswith("_id")):
                yield f"another workspace's list shows it: {body}"

    def right_callers(self, route):
        """Each has the least that should do. A token acts on a session of its own, which it may use up."""
        if route.needs == USER_OR_KEY:
            yield self.ours.key(("usage.read",)), {}
            yield self.tokens[MEMBER], {}
        elif route.needs in KEY_PERMISSIONS:
            yield self.ours.key((route.needs,)), {}
        else:
            yield self.tokens[route.needs], {}
        if route.scope:
            yield self.ours.token(self.sibling, [route.scope]), self.of_sibling


def test_the_table_has_every_route(roost):
    paths = ok(roost.get("/openapi.json"))["paths"]

    served = [f"{method.upper()} {path}" for path in paths for method in paths[path]]

    assert sorted(route.line.partition("?")[0] for route in ROUTES) == sorted(served)


@pytest.mark.both_databases
def test_every_route_refuses_each_wrong_caller_and_admits_the_right_one(own_roost, model, mcp, crm):
    trial = Trial(own_roost(app_ack_timeout_secs=3600), model, mcp, crm)

    for route in ROUTES:
        if route.needs != ANYONE:
            assert list(trial.breaches(route)) == [], route.line

    deletions = [route for route in reversed(ROUTES) if route.method == "DELETE"]
    for route in [route for route in ROUTES if route not in deletions] + deletions:
        for token, names in trial.right_callers(route):
            status, body = trial.call(route, token, names)
            assert status == route.gives if route.gives else 200 <= status < 300, (route.line, status, body)
