"""A workspace that holds one of everything that the table in `routes.py` names."""

import json
import re
from functools import cache
from urllib.parse import parse_qs, urlsplit

from roost.identity.callers import KEY_PERMISSIONS
from roost.testing import Call
from support.attachments import ENABLED
from support.box import EXEC, box_grant
from support.client import Client, grant, ok
from support.keys import new_key, new_token
from support.routes import (
    APP,
    BUNDLES,
    CLIENT,
    CREDENTIAL,
    SHOWN,
    START,
    WEBHOOK,
)
from support.tenants import new_workspace
from support.volume import platform_grant

PLACEHOLDER = re.compile(r"\{(\w+)\}")
QUESTION = {"id": "sure", "prompt": "Sure?", "widget": "confirm"}


def filled(value, names):
    return json.loads(PLACEHOLDER.sub(lambda match: names[match[1]], json.dumps(value)))


class Tenant:
    """`names` has what the table's placeholders stand for."""

    def __init__(self, roost, model, mcp, crm):
        self._model, self.key = model, cache(self._key)
        self.id = new_workspace(roost)
        self.admin = Client(roost.url, roost.user_token, self.id)
        self.names = names = {"workspace_id": self.id, "peer": crm.origin}
        names |= {"version": "1", "area": "tmp", "path": "a.txt", "name": "box", "model": model.name}

        def make(path, body):
            return ok(self.admin.post(filled(path, names), json=filled(body, names)))["id"]

        provider = self.admin.provider(model)
        agent = self.admin.agent(
            model,
            provider=provider,
            mcp=[grant(mcp, deploy="require_approval")],
            functions=[platform_grant("files")],
            sandboxes=[box_grant() | {"default_policy": "require_approval"}],
            attachments=ENABLED,
            builtin={"ask_user": {"widgets": [{"type": "confirm"}]}},
        )
        for kind, pack in BUNDLES.items():
            names[f"{kind}_id"] = ok(self.admin.post(f"/v1/{kind}s", content=pack()))[f"{kind}_id"]
        names |= {"provider_id": provider["id"], "agent_id": agent["id"]}
        names["api_key_id"] = new_key(self.admin)["id"]
        names["oauth_client_id"] = make("/v1/oauth-clients", CLIENT)
        names["webhook_id"] = make("/v1/webhooks", WEBHOOK)
        names["vault_id"] = make("/v1/vaults", SHOWN)
        credentials = f"/v1/vaults/{names['vault_id']}/credentials"
        names["credential_id"] = make(credentials, CREDENTIAL | {"target": mcp.url})
        starter = roost.as_token(self.key(("credential.manage",)))
        started = ok(starter.post(f"{credentials}/oauth", json=filled(START, names)))
        [names["state"]] = parse_qs(urlsplit(started["authorization_url"]).query)["state"]
        self.session, of_session = self.new_session()
        names |= of_session
        names["delivery_id"] = ok(self.admin.get(f"/v1/webhooks/{names['webhook_id']}/deliveries"))["items"][
            0
        ]["id"]
        link = ok(self.admin.get(f"{self.session.path}/attachments/{names['attachment_id']}/link"))
        names["ticket"] = link["url"].rpartition("/")[2]

    def new_session(self):
        """It has files and an image, and waits on a form, an app and two approvals, so one is always left."""
        session = self.admin.session({"id": self.names["agent_id"]})
        self._model.reply(Call(EXEC, {"command": "true"}))
        self._model.reply("Started.")
        session.send("Start the sandbox")
        allowed = ok(session.decide(session.wait("approval_requested")["call_id"], "allow", scope="session"))
        session.wait("run_completed")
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
            "seq": str(session.events("message_assistant")[0]["seq"]),
            "allowance_id": allowed["call_id"],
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
