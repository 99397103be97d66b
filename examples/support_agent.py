"""One support agent for every customer. A session reaches the CRM with its own customer's token.

Three parties are in this one program: your backend, the customer's app, and a member of your staff.
"""

import argparse
from functools import partial
from uuid import UUID

from publishing import publish
from roost.client import Allow, Deny, Roost, Session, Waiting, events

# Your own backend would get these as each customer signs up.
CRM_TOKENS = {"acme": "demo-token-acme", "globex": "demo-token-globex"}


def support_agent(roost: Roost, crm_url: str) -> UUID:
    crm = {
        "name": "crm",
        "url": crm_url,
        "default_policy": "require_approval",
        "tools": [{"name": "list_orders", "policy": "allow"}],
    }
    prompt = "You are our shop's support. Look up the customer's orders before you answer."
    agent_id = publish(roost, "Shop support", {"system_prompt": prompt, "mcp": [crm]})
    roost.agents.set_security(agent_id, default_token_scopes=["read_messages", "chat"])
    return agent_id


def vault_of(roost: Roost, customer: str, crm_url: str) -> UUID:
    found = roost.vaults.list(external_id=customer).first()
    vault = found or roost.vaults.create(display_name=customer, external_id=customer)
    held = roost.credentials.list(vault.id)
    if not any(each.protocol == "mcp" and each.target == crm_url for each in held):
        token = {"auth_scheme": "static_bearer", "token": CRM_TOKENS[customer]}
        roost.credentials.create(vault.id, protocol="mcp", display_name="CRM", target=crm_url, payload=token)
    return vault.id


def ask_the_staff(clerk: str, call: events.ApprovalRequested) -> Allow | Deny:
    if input(f"{clerk}, allow {call.tool} {call.arguments}? [y/N] ") == "y":
        return Allow(on_behalf_of=clerk)
    return Deny("Our staff said no.", on_behalf_of=clerk)  # the agent may repeat this to the customer


def customers_app(url: str, session: Session) -> Roost:
    """It holds a session token and no key. With that it can chat, but neither see nor approve a call."""

    def new_token() -> str:
        return session.tokens.create().session_token  # a real app would ask your backend for it

    return Roost(url, session.token, renew_token=new_token)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customer", choices=CRM_TOKENS)
    parser.add_argument("messages", nargs="+")
    parser.add_argument("--clerk", default="Sato", help="who decides refunds")
    parser.add_argument("--crm", default="http://127.0.0.1:8801/mcp")
    given = parser.parse_args()

    with Roost() as backend:
        session = backend.sessions.create(
            support_agent(backend, given.crm),
            vault_ids=[vault_of(backend, given.customer, given.crm)],
            metadata={"customer": given.customer},  # usage reports can group by this
        )
        with customers_app(backend.url, session) as app:
            chat = app.sessions.open(session.id)
            for message in given.messages:
                reply = chat.run(message)
                if isinstance(reply, Waiting):
                    print("Please wait while our staff check this.")
                    session.wait(on_approval=partial(ask_the_staff, given.clerk))
                    reply = chat.wait()
                print(reply)


if __name__ == "__main__":
    main()
