"""One support agent for every customer. A session reaches the CRM with its own customer's token."""

import argparse
from uuid import UUID

from publishing import publish
from roost.client import Deny, Roost, events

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
    return publish(roost, "Shop support", {"system_prompt": prompt, "mcp": [crm]})


def vault_of(roost: Roost, customer: str, crm_url: str) -> UUID:
    found = roost.vaults.list(external_id=customer).first()
    vault = found or roost.vaults.create(display_name=customer, external_id=customer)
    held = roost.credentials.list(vault.id)
    if not any(each.protocol == "mcp" and each.target == crm_url for each in held):
        token = {"auth_scheme": "static_bearer", "token": CRM_TOKENS[customer]}
        roost.credentials.create(vault.id, protocol="mcp", display_name="CRM", target=crm_url, payload=token)
    return vault.id


def ask_the_staff(call: events.ApprovalRequested) -> bool | Deny:
    answer = input(f"Allow {call.tool} {call.arguments}? [y/N] ")
    return answer == "y" or Deny("Our staff said no.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customer", choices=CRM_TOKENS)
    parser.add_argument("message")
    parser.add_argument("--crm", default="http://127.0.0.1:8801/mcp")
    given = parser.parse_args()

    with Roost() as roost:
        session = roost.sessions.create(
            support_agent(roost, given.crm),
            vault_ids=[vault_of(roost, given.customer, given.crm)],
            metadata={"customer": given.customer},  # usage reports can group by this
        )
        print(session.run(given.message, on_approval=ask_the_staff))


if __name__ == "__main__":
    main()
