"""A support team's workspace after a month of use, for looking at the console and for checking it."""

from datetime import timedelta

from roost.protocol.base import now
from roost.testing import Call, Thinking, Usage
from support.box import EXEC, box_grant
from support.browser import set_up_administrator
from support.bundles import skill_grant, upload_skill
from support.client import Client, Session, grant, ok
from support.forks import fork
from support.functions import Guest
from support.keys import new_key
from support.tenants import PASSWORD, invite, new_workspace
from support.usage import DOLLAR, account, record_call, recording, tariff
from support.vaults import Vault, bearer, headers
from support.volume import Area, platform_grant

SKILL = """---
name: refunds
description: When an order may be refunded, and who must approve it.
---
# Refunds
Refund a duplicate charge in full. Anything else needs a return within 30 days.
"""
FINDING = """Order **A-1042** was charged twice: the checkout was retried after a timeout.

| Charge | Time (UTC) | Amount | Status |
|---|---|--:|---|
| `ch_81f2` | 09:14:02 | $248.00 | Captured |
| `ch_81f9` | 09:14:31 | $248.00 | Duplicate |

Our policy refunds a duplicate in full, so I will refund the second charge."""
REPORT = """## 9 月の売上

合計は **4,920 万円**で、前月比 8% 増でした。

- 東日本: 2,810 万円
- 西日本: 2,110 万円

```python
total = sum(int(row["amount"]) for row in rows)
```"""
SHIPPING = [
    {"label": "Standard", "description": "3 to 5 days"},
    {"label": "Express", "description": "Tomorrow"},
]
QUESTIONS = [
    {"id": "speed", "prompt": "How should the replacement ship?", "widget": "select", "options": SHIPPING},
    {"id": "note", "prompt": "A note for the customer", "widget": "text", "required": False},
]


def _add_billing_tools(mcp):
    @mcp.sdk.tool()
    def find_charges(order: str) -> str:
        """List the charges of an order."""
        return f"{order}: ch_81f2 248.00 USD captured; ch_81f9 248.00 USD captured"

    @mcp.sdk.tool()
    def refund_charge(charge: str, amount_usd: float, reason: str) -> str:
        """Refund a charge to the customer's card."""
        return f"Refunded {amount_usd} USD of {charge}."


class Showcase:
    """Fills an empty server. `ids` holds what the addresses of its pages need."""

    def __init__(self, server, model, mcp):
        self.server, self._model, self._mcp = server, model, mcp
        self._admin = server.as_user()
        self.ids = {}
        set_up_administrator(server)
        _add_billing_tools(mcp)
        self._organization()
        self._vaults()
        self._agents()
        self._past_usage()
        self._webhooks()
        self._sessions()

    def _organization(self):
        admin, here = self._admin, self.server.workspace_id
        ok(admin.patch("/v1/organization", json={"name": "Example Trading"}))
        ok(admin.patch(f"/v1/workspaces/{here}", json={"name": "Customer support"}))
        self.ids["workspace"] = new_workspace(self.server, "経理部")
        token = invite(admin, "support@example.com", workspace_ids=[here])["token"]
        joining = {"token": token, "password": PASSWORD, "display_name": "Support lead"}
        ok(self.server.as_token(None).post("/v1/auth/join", json=joining))
        self.ids["invitation"] = invite(admin, "finance@example.com", workspace_ids=[here])["token"]
        new_key(admin, ["session.read", "session.manage"], label="Storefront")
        ok(
            admin.put(
                "/v1/organization/rates", json={"kind": "sandbox_runtime", "per_hour": 5 * DOLLAR // 100}
            )
        )
        prices = {"input": 3 * DOLLAR, "output": 15 * DOLLAR}
        rate = {"kind": "llm_tokens", "model": self._model.name, "per_million_tokens": prices}
        ok(admin.put("/v1/organization/rates", json=rate))

    def _vaults(self):
        Vault(self._admin, "大阪支店", external_id="cus_2207")
        vault = Vault(self._admin, "Storefront", external_id="cus_1042", metadata={"plan": "business"})
        vault.add(self._mcp, bearer("a token of the billing server"), "Billing")
        vault.add(["https://api.example.com"], headers(x_api_key="a key"), "Shipping API")
        elsewhere = Client(self.server.url, self.server.user_token, self.ids["workspace"])
        self.ids |= {"vault": vault.id, "empty_vault": Vault(elsewhere, "会計システム").id}
        client = {
            "display_name": "Helpdesk",
            "authorization_endpoint": f"{self._mcp.url}/authorize",
            "token_endpoint": f"{self._mcp.url}/token",
            "client_id": "roost",
            "token_endpoint_auth": {"method": "none"},
        }
        ok(self._admin.post("/v1/oauth-clients", json=client))

    def _agents(self):
        admin, model = self._admin, self._model
        provider = admin.provider(model, display_name="Company gateway")
        skill = upload_skill(admin, {"SKILL.md": SKILL, "limits.csv": "role,limit\nagent,500\n"})
        billing = grant(self._mcp, "billing", refund_charge="require_approval")
        billing["tools"][0]["when"] = "args.amount_usd > 100"
        self._support = admin.agent(
            model,
            name="Support agent",
            provider=provider,
            system_prompt="You help the support team with orders. Check the charges before any refund.",
            mcp=[billing],
            skills=[skill_grant(skill, "refunds")],
            builtin={"ask_user": {"widgets": [{"type": "select"}, {"type": "text"}]}},
        )
        self._analyst = admin.agent(
            model,
            name="Sales analyst",
            provider=provider,
            functions=[platform_grant("files")],
            sandboxes=[box_grant()],
            volume={"data": {"type": "enabled"}},
        )
        self.ids |= {
            "agent": self._support["id"],
            "provider": provider["id"],
            "skill": skill["skill_id"],
            "function": Guest(admin).version["function_id"],
        }

    def _past_usage(self):
        provider = ok(self._admin.get(f"/v1/model-providers/{self.ids['provider']}"))
        prices = tariff(self.server, provider, self._model.name)
        for day in range(1, 28, 2):
            with recording(self.server, now() - timedelta(days=day)) as tx:
                for agent, share in ((self._support, 5 + day % 7), (self._analyst, 1 + day % 5)):
                    tokens = {"input_tokens": 91_300 * share, "output_tokens": 7_150 * share}
                    record_call(tx, account(self.server, agent), prices, **tokens)

    def _webhooks(self):
        events = ["approval.requested", "input.requested", "run.failed"]
        webhook = {"display_name": "On-call pager", "url": f"{self._mcp.url}/pager", "events": events}
        self.ids["webhook"] = ok(self._admin.post("/v1/webhooks", json=webhook))["id"]

    def _sessions(self):
        admin, reply = self._admin, self._model.reply

        reply("It left the warehouse this morning, and should arrive on Thursday.")
        self.server.session(self._support, display_name="Where is order A-0988?").ask("Where is my order?")

        report = admin.session(self._analyst, display_name="9 月の売上レポート")
        Area(self.server, report, "data").put(
            "売上_9月.csv", "region,amount\n東日本,2810\n西日本,2110\n".encode()
        )
        reply(Call(EXEC, {"command": "echo $((2810 + 2110)) | tee total.txt"}))
        reply(REPORT)
        report.ask("9 月の売上を地域別にまとめてください。")

        form = admin.session(self._support, display_name="Replace a damaged lamp")
        reply("I need two things from you first.", Call("builtin__ask_user__ask", {"questions": QUESTIONS}))
        form.send("The lamp in order A-1017 arrived broken. Please send another.")
        form.wait("input_requested")

        refund = admin.session(
            self._support, display_name="Double charge on A-1042", vault_ids=[self.ids["vault"]]
        )
        thought = Thinking("I should see the charges before refunding anything.")
        reply(thought, Call("mcp__billing__find_charges", {"order": "A-1042"}), Usage(input=1840, output=62))
        arguments = {"charge": "ch_81f9", "amount_usd": 248, "reason": "Duplicate charge"}
        reply(FINDING, Call("mcp__billing__refund_charge", arguments), Usage(input=1975, output=170))
        refund.send("A customer says they paid twice for order A-1042. Can you sort it out?")
        refund.wait("approval_requested")

        self.ids |= {"report": report.id, "form": form.id, "refund": refund.id}
        self._rewind(refund)

    def _rewind(self, refund):
        admin, reply = self._admin, self._model.reply
        monthly = {"cost": 100 * DOLLAR, "tokens": 50_000_000}
        ok(admin.put(f"/v1/workspaces/{self.server.workspace_id}/budget", json=monthly))
        edited = {"text": "Was order A-1042 paid twice?", "budget": {"model_calls": 0}}
        forked = fork(refund, refund.events("message_user")[0], **edited)
        forked.wait("run_failed")

        reply("Let me look at the charges.", Call("mcp__billing__find_charges", {"order": "A-1042"}))
        reply("Order **A-1042** has two charges. Shall I refund one?", Usage(input=1990, output=40))
        replay = Session(admin, ok(admin.post(f"{refund.path}/replays", json={})))
        replay.wait("run_completed")
        self.ids |= {"fork": forked.id, "replay": replay.id}
