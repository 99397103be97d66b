"""Points generated requests at things that exist. Left alone, nearly all would end at a 400 or a 404."""

import random
import threading
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

from support.client import ok
from support.full_workspace import Tenant, filled
from support.keys import new_token
from support.oauth_server import query_of
from support.routes import RATE, ROUTES, START, C
from support.tenants import PASSWORD, invite, member_client

BY_LABEL = {route.line.partition("?")[0]: route for route in ROUTES}
STREAM = "GET /v1/sessions/{session_id}/events/stream"
STREAM_SECS = 0.2
REAL_SHARE = 0.9


class Aim:
    def __init__(self, roost, model, mcp, crm, seed):
        self._random = random.Random(seed)
        self._sent = Counter()
        self._tenant = tenant = Tenant(roost, model, mcp, crm)
        self._token = roost.user_token
        started = ok(tenant.admin.post(filled(f"{C}/oauth", tenant.names), json=filled(START, tenant.names)))
        self._names = tenant.names | {
            "state": query_of(started["authorization_url"])["state"],  # only who started it can complete it
            "model_provider_id": tenant.names["provider_id"],
            "user_id": member_client(roost, [tenant.id]).id,
            "newcomer_id": member_client(roost).id,
            "invitation_id": invite(tenant.admin)["id"],
            "rate_id": ok(tenant.admin.put("/v1/organization/rates", json=RATE))["id"],
        }
        self._member = member_client(roost, password=PASSWORD).http.headers["Authorization"]

    def __call__(self, case):
        """An operation's first request is the one in the table of routes, and a POST's second replays it."""
        label = case.operation.label
        route = BY_LABEL[label]
        self._sent[label] += 1
        sound = self._sent[label] <= (2 if route.method == "POST" else 1)
        names = self._names | {"call_id": self._names[route.call]}
        query = dict(parse_qsl(urlsplit(route.url).query))
        body = route.body() if callable(route.body) else filled(route.body, names)

        for name in case.path_parameters:
            if sound or self._random.random() < self._share_of(name):
                case.path_parameters[name] = names[name]
        case.query = query if sound else self._blend(query, case.query)
        if body is not None:
            case.body = body if sound else self._blend(body, case.body)
            case.media_type = "application/octet-stream" if callable(route.body) else "application/json"
        if sound:
            case.headers.clear()
            case.headers["Idempotency-Key"] = "sound"
        if sound or self._random.random() < REAL_SHARE:
            case.headers["Kikuvi-Workspace"] = self._tenant.id
        case.headers["Authorization"] = self._credential(label)

    def _share_of(self, name):
        return REAL_SHARE if name.endswith("_id") or name == "area" else 0.5

    def _blend(self, listed, generated):
        """What was generated, or the listed input with some generated fields in it."""
        if not (isinstance(listed, dict) and isinstance(generated, dict)) or self._random.random() < 0.3:
            return generated
        taken = {name: value for name, value in generated.items() if self._random.random() < 0.5}
        real = {name: self._names[name] for name in taken if name.endswith("_id") and name in self._names}
        return listed | taken | (real if self._random.random() < REAL_SHARE else {})

    def _credential(self, label):
        if label in ("PUT /v1/me/password", "POST /v1/auth/sign-out"):
            return self._member  # these end their caller's logins
        if label != STREAM:
            return f"Bearer {self._token}"
        # Schemathesis reads an answer to its end, and a stream ends when its token is revoked.
        admin, session = self._tenant.admin, self._tenant.session
        token = new_token(admin, session)
        threading.Timer(STREAM_SECS, admin.delete, [f"{session.path}/tokens/{token['id']}"]).start()
        return f"Bearer {token['session_token']}"
