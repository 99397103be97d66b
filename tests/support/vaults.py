"""Vaults and credentials, in the few words that tests need."""

from support.client import ok


def bearer(token):
    return {"auth_scheme": "static_bearer", "token": token}


def headers(**values):
    pairs = [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]
    return {"auth_scheme": "header", "headers": pairs}


class Vault:
    def __init__(self, client, name="Customer", **fields):
        self.client = client
        self.id = ok(client.post("/v1/vaults", json={"display_name": name, **fields}), 201)["id"]
        self.path = f"/v1/vaults/{self.id}"

    def post(self, place, payload, name="Key"):
        """The raw response. `place` is an MCP server, its URL, or a list of origins."""
        where = (
            {"protocol": "http", "origins": place}
            if isinstance(place, list)
            else {"protocol": "mcp", "target": getattr(place, "url", place)}
        )
        body = {"display_name": name, "payload": payload, **where}
        return self.client.post(f"{self.path}/credentials", json=body)

    def add(self, place, payload, name="Key"):
        """The new credential's path."""
        return f"{self.path}/credentials/{ok(self.post(place, payload, name), 201)['id']}"

    def credentials(self):
        return ok(self.client.get(f"{self.path}/credentials", params={"order": "asc"}))["items"]


def vault_with(client, place, payload, name="Customer"):
    vault = Vault(client, name)
    vault.credential = vault.add(place, payload)
    return vault
