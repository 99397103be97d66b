"""Settings from flags and the environment. A flag wins over its variable."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from pydantic import HttpUrl, ValidationError

from roost.cli.messages import BadSetting
from roost.features.starter import starter
from roost.identity import oidc_email
from roost.models.embedded.files import NOT_IN_A_CLUSTER
from roost.protocol.config import McpGrant
from roost.security.guard import Guard, Refused
from roost.security.proxies import Proxies
from roost.settings import Settings

_OF_OTHER_COMMANDS = ("url", "api_key", "email", "from_database_url")
_ISSUER = re.compile(r"(https://[^/?#@\s]+|http://(localhost|127\.0\.0\.1|\[::1])(:\d+)?)(/[^?#\s]*)?")


def read_settings(flags: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in flags.items() if value not in (None, "", (), [])}
    # An environment file saved on Windows leaves a carriage return on every value.
    os.environ.update(
        {name: value.strip() for name, value in os.environ.items() if name.startswith(("ROOST_", "AWS_"))}
    )
    _refuse_misspelt_variables()
    try:
        settings = Settings(**given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        source = "--" + name.replace("_", "-") if name in given else "ROOST_" + name.upper()
        raise BadSetting(f"{source}: {reason(error)}") from None
    return settings.model_copy(update={"data": settings.data.expanduser()})


def _refuse_misspelt_variables() -> None:
    """Refuses only near misses: Kubernetes sets ROOST_SERVICE_HOST and the like for a service named roost."""
    known = [name.upper() for name in (*Settings.model_fields, *_OF_OTHER_COMMANDS)]
    for variable, value in os.environ.items():
        # An empty one counts as unset, and a service named roost-database gives ROOST_DATABASE_PORT=tcp://…
        if not value or value.startswith("tcp://"):
            continue
        prefix, _, name = variable.upper().partition("_")
        if prefix == "ROOST" and name not in known and (near := get_close_matches(name, known, 1, 0.8)):
            raise BadSetting(f"{variable} is not a setting. Did you mean ROOST_{near[0]}?")


def reason(error: ValidationError) -> str:
    """The error's message without the value, which may be a secret."""
    return error.errors()[0]["msg"].removeprefix("Value error, ")


def for_serving(settings: Settings) -> Settings:
    """Checks the addresses, and lets the guard reach those given as --model-url and --mcp."""
    try:
        Guard(settings.allow_private)
        Guard(settings.allow_private_for_tools, flag="--allow-private-for-tools")
        Proxies.from_environment(trusted=settings.trust_outbound_proxy)
    except ValueError as error:
        raise BadSetting(str(error)) from None
    typed = [
        _host_and_port("--mcp", each.url)
        for each in mcp_grants(settings)
        if not each.url.startswith("stdio://")
    ]
    if settings.model_url:
        typed.append(_host_and_port("--model-url", settings.model_url.strip()))
    _check_single_sign_on(settings)
    _check_cluster(settings)
    return settings.model_copy(
        update={"allow_private": [*settings.allow_private, *typed], "public_url": public_origin(settings)}
    )


def mcp_grants(settings: Settings) -> list[McpGrant]:
    grants: dict[str, McpGrant] = {}
    for entry in settings.mcp:
        name, _, url = entry.partition("=")
        try:
            grant = McpGrant(name=name, url=url, default_policy="require_approval")
        except ValidationError:
            raise BadSetting(
                '--mcp takes NAME=URL. NAME is up to 32 lower-case letters, digits and hyphens, not "parent".'
            ) from None
        if name in grants or name == starter.GRANT_NAME:
            raise BadSetting(f'--mcp: the name "{name}" is already taken.')
        grants[name] = grant
    return list(grants.values())


def _host_and_port(flag: str, url: str) -> str:
    """The HOST:PORT that lets the guard reach `url`."""
    try:
        parts = urlsplit(url)
        address = parts.netloc if parts.port else f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"
        guard = Guard([address])
    except ValueError:
        address, guard = "", Guard([])  # `check_url` then says what is wrong
    try:
        guard.check_url(url)
    except Refused as error:
        raise BadSetting(f"{flag}: {error}") from None
    return address


def _check_cluster(settings: Settings) -> None:
    if not settings.valkey_url and settings.role == "all":
        return
    needed = ("valkey_url", "database_url", "blob_url", "volume_dir", "secret_key")
    if missing := [f"ROOST_{name.upper()}" for name in needed if not getattr(settings, name)]:
        raise BadSetting(f"A node of a cluster also needs {', '.join(missing)}.")
    if settings.local_model not in (None, "none") or settings.chat_template:
        flag = "--chat-template" if settings.chat_template else "--local-model"
        raise BadSetting(f"{flag}: {NOT_IN_A_CLUSTER}")


def _check_single_sign_on(settings: Settings) -> None:
    given = (settings.oidc_client_id, settings.oidc_client_secret, settings.oidc_trusted_domains)
    if not (settings.oidc_issuer or any(given)):
        return
    if not (settings.oidc_issuer and settings.oidc_client_id):
        raise BadSetting("Single sign-on needs both ROOST_OIDC_ISSUER and ROOST_OIDC_CLIENT_ID.")
    if not _ISSUER.fullmatch(settings.oidc_issuer) or "/.well-known/" in settings.oidc_issuer:
        raise BadSetting(
            "ROOST_OIDC_ISSUER takes the provider's issuer, such as https://accounts.google.com, "
            "without /.well-known/. Plain HTTP is for loopback only."
        )
    if problem := oidc_email.settings_problem(settings.oidc_issuer, settings.oidc_trusted_domains):
        raise BadSetting(problem)


def public_origin(settings: Settings) -> str | None:
    """Spelled as a browser spells it in the Origin header."""
    if not settings.public_url:
        return None
    try:
        url = HttpUrl(settings.public_url)
    except ValidationError:
        url = None
    if url is None or url.path != "/" or url.query or url.fragment or url.username:
        raise BadSetting("--public-url takes an origin with no path, such as https://roost.example.com")
    return str(url).removesuffix("/")
