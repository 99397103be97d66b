"""`roost doctor` says to replace a provider's secrets that no longer decrypt, so that must work."""

from uuid import UUID

from roost.models.tables import model_providers
from support.client import ok
from support.tenants import transaction


def test_secrets_that_no_longer_decrypt_are_replaced_by_giving_all_of_them(own_roost, model):
    roost, headers = own_roost(), {"x-team": "accounts"}
    provider = roost.provider(model, headers=headers)
    session, path = roost.chat(model, provider=provider), f"/v1/model-providers/{provider['id']}"
    with transaction(roost) as tx:
        damage = model_providers.update().values(encrypted_api_key=b"?")
        tx.execute(damage.where(model_providers.c.id == UUID(provider["id"])))

    partial = roost.patch(path, json={"api_key": model.api_key})
    assert (partial.status_code, "Give again: headers" in partial.text) == (400, True)
    ok(roost.patch(path, json={"api_key": model.api_key, "headers": headers}))

    model.reply("Back.")
    assert session.ask("Hello") == "Back."
