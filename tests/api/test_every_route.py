"""The table in `support/routes.py`, tried by wrong callers, with unknown names, and then rightly."""

from typing import get_args
from uuid import uuid4

import pytest

from roost.identity.callers import KEY_PERMISSIONS
from roost.protocol.sessions import Scope
from support.client import ok
from support.full_workspace import PLACEHOLDER, Tenant, filled
from support.keys import bearer_of
from support.routes import (
    ADMIN,
    ANYONE,
    MEMBER,
    RATE,
    ROUTES,
    USER,
    USER_OR_KEY,
    WORKSPACE_ADMIN,
)
from support.tenants import invite, member_client


def all_but(one, of):
    return tuple(each for each in of if each != one)


def with_a_stray_field(value, place=""):
    """Copies of a body, with the field in each of its objects in turn. A schema and arguments take any."""
    if isinstance(value, dict):
        yield f"{place}.zebra".removeprefix("."), value | {"zebra": 1}
        for name in value.keys() - {"parameters", "arguments"}:
            for inner, changed in with_a_stray_field(value[name], f"{place}.{name}"):
                yield inner, value | {name: changed}
    elif isinstance(value, list) and value:
        for inner, changed in with_a_stray_field(value[0], f"{place}[0]"):
            yield inner, [changed, *value[1:]]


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
        of_organization = route.needs == ADMIN or route.line == "GET /v1/organization/members"
        yield "a key lacking the permission", lacking, 403 if for_keys or of_organization else 401
        for other in route.also:
            yield f"a key lacking {other}", ours.key(all_but(other, KEY_PERMISSIONS)), 403
        hidden = 403 if of_organization else 404 if for_keys else 401
        yield "another workspace's key", self.theirs.key(), hidden if "{" in route.url else 403
        if of_session:
            token = ours.token(ours.session, all_but(route.scope, all_but("read_messages", get_args(Scope))))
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

    def ignored(self, route):
        """The names that the right caller can add to the request without being refused."""
        token, names = next(self.right_callers(route))
        tries = {}
        if route.url != "/v1/auth/sso/callback":  # OAuth has a client ignore what a provider adds there
            tries["zebra: is not a known parameter"] = route._replace(
                line=route.line + ("&" if "?" in route.line else "?") + "zebra=1"
            )
        if not callable(route.body):
            for place, body in with_a_stray_field(route.body or {}):
                tries[f"{place}: is not a known field"] = route._replace(body=body)
        for expected, changed in tries.items():
            status, answer = self.call(changed, token, names)
            if status != 400 or expected not in answer:
                yield f"{status}, and not {expected!r}: {answer}"

    def right_callers(self, route):
        """Each has the least that should do. A token acts on a session of its own, which it may use up."""
        if route.needs == USER_OR_KEY:
            yield self.ours.key(("usage.read",)), {}
            yield self.tokens[MEMBER], {}
        elif route.needs in KEY_PERMISSIONS:
            yield self.ours.key((route.needs, *route.also)), {}
        else:
            yield self.tokens[route.needs], {}
        if route.scope:
            yield self.ours.token(self.sibling, [route.scope]), self.of_sibling


def test_the_table_has_every_route(roost):
    paths = ok(roost.get("/openapi.json"))["paths"]

    served = [f"{method.upper()} {path}" for path in paths for method in paths[path]]

    listed = [route.line.partition("?")[0] for route in ROUTES]
    assert set(listed) ^ set(served) == set(), "tests/support/routes.py needs one line for each route"
    assert sorted(listed) == sorted(served)


@pytest.mark.both_databases
@pytest.mark.timeout(300)
def test_every_route_refuses_wrong_callers_and_unknown_names_and_admits_the_right_one(
    own_roost, model, mcp, crm
):
    trial = Trial(own_roost(app_ack_timeout_secs=3600), model, mcp, crm)

    for route in ROUTES:
        if route.needs != ANYONE:
            assert list(trial.breaches(route)) == [], route.line
        assert list(trial.ignored(route)) == [], route.line

    model.reply("Hello.")  # to the greeting
    deletions = [route for route in reversed(ROUTES) if route.method == "DELETE"]
    for route in [route for route in ROUTES if route not in deletions] + deletions:
        for token, names in trial.right_callers(route):
            status, body = trial.call(route, token, names)
            assert status == route.gives if route.gives else 200 <= status < 300, (route.line, status, body)
