"""All that a provider's requests carry besides their body, as it is stored and as it is shown."""

from dataclasses import dataclass, field

import orjson
from pydantic import TypeAdapter

from roost.protocol.base import JsonObject
from roost.protocol.provider_auth import Auth, Cloud, CloudAuth, NewGoogleAuth

HIDDEN = "***"
_PUBLIC_PARAMETER = "api-version"
_AUTH: TypeAdapter[Auth] = TypeAdapter(Auth)


@dataclass(frozen=True, slots=True)
class Access:
    """What a provider may have besides an API key."""

    auth: CloudAuth | None = field(default=None, repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    query: str = field(default="", repr=False)  # the base URL's, if a part of it is hidden
    cloud: Cloud | None = None  # only if it was stated

    def seal(self, api_key: str) -> str:
        """The text to encrypt: the key alone if that is all, and otherwise JSON.

        The JSON has several lines, which no key has. So an older server refuses to send it as a key.
        """
        if self == PLAIN:
            return api_key
        sealed = {"api_key": api_key, "access": _ACCESS.dump_python(self, mode="json")}
        return orjson.dumps(sealed, option=orjson.OPT_INDENT_2).decode()

    @classmethod
    def unseal(cls, text: str) -> tuple[str, "Access"]:
        if not text.startswith("{\n"):
            return text, PLAIN
        sealed = orjson.loads(text)
        return sealed["api_key"], _ACCESS.validate_python(sealed["access"])

    def shown(self) -> JsonObject:
        """The fields of a `ByokProvider` that describe it."""
        fields: JsonObject = {"header_names": [name for name, _ in self.headers] or None, "cloud": self.cloud}
        if self.auth:
            given = self.auth.model_dump()
            if isinstance(self.auth, NewGoogleAuth):
                given["client_email"] = self.auth.service_account.client_email
            fields["auth"] = _AUTH.validate_python(given).model_dump()  # which has no field for a secret
        return {name: value for name, value in fields.items() if value}


PLAIN = Access()
_ACCESS = TypeAdapter(Access)


def shown_url(url: str) -> str:
    """Any value in a query may be a key, so all but Azure's version are hidden."""
    address, _, query = url.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    shown = "&".join(
        f"{name}={value if name == _PUBLIC_PARAMETER else HIDDEN}" if value.strip("=") else HIDDEN
        for name, _, value in pairs
    )
    return f"{address}?{shown}" if shown else address


def hidden_query(url: str) -> str:
    return "" if shown_url(url) == url else url.partition("?")[2]
