"""Stores one of everything in an empty server, through its API."""

from released.peers import MCP_TOKEN
from roost.testing import Call, RedactedThinking, Thinking, Usage
from support.attachments import ENABLED, picture
from support.box import EXEC, box_grant
from support.bundles import skill_grant, upload_skill
from support.client import FORMATS, Session, grant, ok
from support.forks import fork, republish
from support.forms import Shown
from support.functions import Guest
from support.keys import new_key, new_token
from support.receiver import Receiver
from support.stored import query
from support.tenants import PASSWORD, invite, new_workspace
from support.vaults import Vault, bearer, headers
from support.volume import Area, eventually

CENTURY = 100 * 365 * 24 * 3600
SETTINGS = {
    "approval_timeout_secs": CENTURY,
    "form_timeout_secs": CENTURY,
    "upload_expiry_secs": CENTURY,
    "volume_tmp_idle_secs": CENTURY,
    "app_ack_timeout_secs": CENTURY,
    "app_result_timeout_secs": CENTURY,
    "max_tool_result_chars": 1000,
}
MEMBER = "member@example.com"
SMALL_WINDOW = {"context_window": 4000, "max_tokens": 500}
WORDS = "word " * 500
QUESTION = {"id": "note", "prompt": "A note?", "widget": "text"}
ZOOM = {"name": "zoom", "description": "Zooms.", "parameters": {"type": "object"}}


class Story:
    """`sessions` and `ids` name what a test needs. `paths` have answers that time does not change."""

    def __init__(self, server, model, mcp):
        self.sessions, self.ids = {}, {}
        self.paths = ["/v1/sessions", "/v1/agents", "/v1/model-providers", "/v1/skills", "/v1/functions"]
        self._server, self._admin, self._model, self._mcp = server, server.as_user(), model, mcp
        self._organization()
        self._vaults()
        for format in FORMATS:
            self._conversation(format)
        self._files()
        self._sandboxes()
        self._summary()
        self._mishaps()
        self._second_thoughts()
        self._budgets()
        self._webhook()
        self._waits()
        eventually(lambda: not query(server, "SELECT seq FROM unindexed_messages"))
        self.paths += ["/v1/inbox", "/v1/search?q=晴れ"]
        for session in self.sessions.values():
            self.paths += [session.path, f"{session.path}/events?order=asc&limit=200"]

    def _organization(self):
        admin, here = self._admin, self._server.workspace_id
        new_workspace(self._server, "経理部")
        token = invite(admin, MEMBER, role="admin", workspace_ids=[here])["token"]
        ok(self._server.as_token(None).post("/v1/auth/join", json={"token": token, "password": PASSWORD}))
        invite(admin, "invited@example.com", workspace_ids=[here])
        ok(admin.delete(f"/v1/api-keys/{new_key(admin, ['session.read'], label='Revoked')['id']}"))
        prices = {"input": 3_000_000, "output": 15_000_000}
        rate = {"kind": "llm_tokens", "model": self._model.name, "per_million_tokens": prices}
        ok(admin.put("/v1/organization/rates", json=rate))
        self.paths += ["/v1/organization", "/v1/organization/members", "/v1/organization/rates"]
        self.paths += ["/v1/workspaces", f"/v1/workspaces/{here}/members", "/v1/api-keys"]

    def _vaults(self):
        client = {
            "token_endpoint": f"{self._mcp.url}/token",
            "client_id": "roost",
            "token_endpoint_auth": {"method": "client_secret_post", "client_secret": "throw-away-secret"},
        }
        named = {"display_name": "Helpdesk", "authorization_endpoint": f"{self._mcp.url}/authorize"}
        ok(self._admin.post("/v1/oauth-clients", json=client | named, headers={"Idempotency-Key": "once"}))
        self._vault = vault = Vault(self._admin, "大阪支店", external_id="cus_1", metadata={"plan": "team"})
        vault.add(self._mcp, bearer(MCP_TOKEN))
        vault.add(["https://api.example.com"], headers(x_api_key="throw-away-header"))
        tokens = {
            "access_token": "throw-away-access",
            "refresh": client | {"refresh_token": "throw-away-too"},
        }
        vault.add(f"{self._mcp.url}/other", {"auth_scheme": "oauth", **tokens})
        self.paths += ["/v1/oauth-clients", "/v1/vaults", f"{vault.path}/credentials"]

    def _begin(self, name, format="anthropic", **config):
        agent = self._admin.agent(self._model, format, name=name, **config)
        self.paths.append(f"/v1/agents/{agent['id']}/versions/1")
        fields = {"display_name": name, "metadata": {"story": name}, "vault_ids": [self._vault.id]}
        self.sessions[name] = self._admin.session(agent, **fields)
        return self.sessions[name]

    def _call(self, session, tool, **arguments):
        self._model.reply(Call(tool, arguments))
        self._model.reply("Done.")
        session.ask("Go")
        result = session.events("tool_result")[-1]
        assert not result["is_error"], result
        return result

    def _conversation(self, format):
        thinking = {"thinking": {"type": "adaptive"}} if format == "anthropic" else {}
        session = self._begin(format, format, model=thinking, mcp=[grant(self._mcp)])
        weather = Call("mcp__crm__get_weather", {"city": "京都"})
        self._model.reply(Thinking("Look it up."), RedactedThinking(), weather)
        self._model.reply(Thinking("Say it."), "晴れです。")
        session.ask("The weather? \0 🌤")
        ok(self._admin.patch(session.path, json={"display_name": f"Weather, in {format}"}))
        new_token(self._admin, session)
        self.paths.append(f"{session.path}/runs/{session.events('run_completed')[0]['run_id']}/usage")

    def _files(self):
        skill = upload_skill(self._admin, {"rates.csv": "taxi,5000\n"})
        session = self._begin(
            "files",
            attachments=ENABLED,
            volume={"data": ENABLED},
            skills=[skill_grant(skill)],
            functions=[Guest(self._admin).grant()],
            mcp=[grant(self._mcp)],
        )
        files = [session.upload("領収書.png", picture()), session.upload("notes.txt", b"A note.")]
        self._model.reply("I see.")
        session.ask("Look", *files)
        self.ids["upload"] = session.upload("unsent.txt", b"Not sent yet.")["id"]
        ok(Area(self._server, session, "data").put("売上/9月.csv", b"east,2810\n"))
        self._call(session, "fn__guest__write", path="/volume/tmp/draft.txt", text="A draft.")
        self._call(session, "builtin__attachments__attach", paths=["/volume/tmp/draft.txt"])
        self._call(session, "mcp__crm__picture")
        self.ids["long_call"] = self._call(session, "mcp__crm__get_weather", city=WORDS + "END")["call_id"]

        blocks = [
            b for e in session.events("message_user", "tool_result") for b in e.get("message", e)["content"]
        ]
        under = [f"images/{block['data']['sha256']}" for block in blocks if block["type"] == "image"]
        under += [f"attachments/{file['id']}" for file in files]
        under += ["volume/data/売上/9月.csv", "volume/tmp/draft.txt", f"results/{self.ids['long_call']}"]
        self.paths += [f"{session.path}/{path}" for path in under]
        self.paths.append(f"/v1/skills/{skill['skill_id']}/versions/1")

    def _sandboxes(self):
        for name, change in (("retired sandbox", "retire"), ("suspended sandbox", "suspend")):
            session = self._begin(name, sandboxes=[box_grant()])
            self._call(session, EXEC, command="mkdir src && echo 4920 > src/total && ln -s src/total link")
            ok(self._admin.post(f"{session.path}/sandboxes/box/{change}"))

    def _nearly_full(self, name):
        session = self._begin(name, model=SMALL_WINDOW)
        self._model.reply("First answer.")
        self._model.reply("Second answer.", Usage(input=3250, output=10))
        session.ask(f"First question. {WORDS}")
        session.ask(f"Second question. {WORDS}")
        return session

    def _summary(self):
        session = self._nearly_full("summary")
        self._model.reply("The code word is heron.")
        self._model.reply("Third answer.")
        session.ask("Third question.")

    def _mishaps(self):
        fail, reply = self._model.fail, self._model.reply

        trimmed = self._begin("trimmed", model=SMALL_WINDOW)
        reply("Long. " * 500, Usage(input=3000, output=900))
        fail(400)  # the summary
        reply("Short.")
        trimmed.ask("First " * 500)
        trimmed.ask("Second")

        filtered = self._begin("filtered", "openai_chat")
        fail(400, code="content_filter", message="The prompt was filtered")
        filtered.ask_and_fail("FLAGGED")

        stopped = self._begin("stopped", mcp=[grant(self._mcp, deploy="require_approval")])
        reply(Thinking("Hm."), Call("mcp__crm__deploy", {"target": "denied"}))
        fail(400, message="Invalid `signature` in `thinking` block")
        reply(Call("mcp__crm__deploy", {"target": "stopped"}))
        stopped.send("Deploy")
        stopped.deny(stopped.wait("approval_requested"), "Not today.")
        stopped.wait("approval_requested")
        stopped.cancel()

    def _second_thoughts(self):
        reply, rules = self._model.reply, grant(self._mcp, deploy="require_approval")
        rules["tools"][0]["when"] = 'args.target != "preview"'
        session = self._begin("allowance", attachments=ENABLED, mcp=[rules])
        script = [
            *(Call("mcp__crm__deploy", {"target": each}) for each in ("preview", "prod", "eu")),
            "Done.",
        ]
        for part in script:
            reply(part)
        session.send("Deploy", file := session.upload("plan.txt", b"A plan."))
        edit = {"arguments": {"target": "staging"}, "scope": "session"}
        ok(session.decide(session.wait("approval_requested")["call_id"], "allow", **edit))
        session.wait("run_completed")

        version = republish(self._admin, session, system_prompt="Be brief.")
        last = session.events("message_assistant")[-1]
        forked = self.sessions["fork"] = fork(
            session, last, agent_version=version, vault_ids=[self._vault.id]
        )
        self.paths += [f"{each.path}/allowances" for each in (session, forked)]
        self.paths += [f"{each.path}/attachments/{file['id']}" for each in (session, forked)]

        # It fails before its first reply, so that a later release has all of it to play.
        self._model.fail(400)
        replay = Session(self._admin, ok(self._admin.post(f"{session.path}/replays", json={})))
        replay.wait("run_failed")
        self.sessions["replay"] = replay
        self.paths.append(f"{replay.path}/comparison")

    def _budgets(self):
        ok(self._admin.put(f"/v1/workspaces/{self._server.workspace_id}/budget", json={"cost": 10**14}))
        session = self._begin("budget")
        ok(self._admin.put(f"{session.path}/budget", json={"model_calls": 1}))
        self._model.fail(400, message="prompt is too long: 250000 tokens > 200000 maximum")
        self._model.reply("With less room.")
        session.ask("First")
        session.ask_and_fail("Second")
        self.paths.append(f"{session.path}/budget")

    def _webhook(self):
        """It is left turned off, so that no server that opens the data posts anything."""
        with Receiver() as receiver:
            new = {"url": receiver.url, "events": ["run.completed"], "display_name": "Helpdesk"}
            webhook = ok(self._admin.post("/v1/webhooks", json=new))
            path = f"/v1/webhooks/{webhook['id']}"
            self._model.reply("Hello.")
            self._begin("webhook").ask("Hi")
            [delivery] = eventually(
                lambda: ok(self._admin.get(f"{path}/deliveries?status=delivered"))["items"]
            )
        ok(self._admin.patch(path, json={"enabled": False}))
        self.ids |= {
            "webhook": webhook["id"],
            "webhook_secret": webhook["secret"],
            "delivery": delivery["id"],
        }
        self.paths += ["/v1/webhooks", f"{path}/deliveries"]

    def _waits(self):
        reply = self._model.reply

        approval = self._begin("approval", mcp=[grant(self._mcp, deploy="require_approval")])
        reply(Thinking("Ask first."), Call("mcp__crm__deploy", {"target": "production"}))
        approval.send("Deploy")
        approval.wait("approval_requested")
        approval.send("Then say so.")

        form = self._begin("form", builtin={"ask_user": {"widgets": [{"type": "text"}]}})
        for _ in range(2):
            reply(Call("builtin__ask_user__ask", {"questions": [QUESTION]}))
        form.send("Ask me twice")
        ok(Shown(form).submit(note="The first."))
        form.wait("input_requested")

        booking = self._begin("tool's form", mcp=[grant(self._mcp)])
        reply(Call("mcp__crm__book"))
        booking.send("Book a table")
        booking.wait("input_requested")

        app = self._begin("app")
        left = self._join(app, "left", {"type": "never"})
        reply(Call("client__left__zoom"))
        reply(Call("client__page__zoom"))
        page = self._join(app, "page", {"type": "never"})
        ok(self._admin.put(f"{page}/tools", json={"tools": [ZOOM, ZOOM | {"name": "pan"}]}))
        app.send("Zoom")
        app.wait("client_tool_dispatched")
        ok(self._admin.delete(left))
        ok(self._admin.post(f"{page}/calls/{app.wait('client_tool_dispatched')['call_id']}/ack"))

        # Its lease will have run out whenever it is opened, so its answers are not kept.
        lapsing = self._admin.session(self._admin.agent(self._model, name="lapsing app"))
        self._join(lapsing, "page", {"type": "ttl", "data": {"seconds": 3600}})

    def _join(self, session, name, lifetime):
        app = {"name": name, "lifetime": lifetime, "tools": [ZOOM]}
        return f"{session.path}/clients/{ok(self._admin.post(f'{session.path}/clients', json=app))['id']}"
