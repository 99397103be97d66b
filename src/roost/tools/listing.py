"""Turns what the sources offer into one list of tools that every provider accepts."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from roost.engine.tools import Tool
from roost.protocol.config import Action, PolicyGrant
from roost.tools.schemas import adapt
from roost.tools.source import MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, Catalog, Failure, Offer

MAX_TOOLS = 128  # OpenAI's limit, the lowest of the providers'
_MAX_PROBLEMS_PER_SERVER = 10
_MODEL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True, slots=True)
class Listing:
    tools: tuple[Tool, ...]  # with those whose policy is deny
    problems: tuple[str, ...]


def assemble(offered: Sequence[tuple[str, PolicyGrant, Catalog]], room: int = MAX_TOOLS) -> Listing:
    usable: dict[str, list[Tool]] = {}
    problems: dict[str, list[str]] = {}
    queues = []
    for server, grant, catalog in offered:
        usable[server], problems[server] = _usable(server, grant, catalog)
        ruled = {rule.name for rule in grant.tools}
        shown = [tool for tool in usable[server] if tool.policy != "deny"]
        queues.append(sorted(shown, key=lambda tool: tool.tool not in ruled))

    # Servers take turns at the places, so one with hundreds of tools cannot crowd out the rest.
    turns = [tool for turn in zip_longest(*queues) for tool in turn if tool]
    surplus = {tool.model_name for tool in turns[room:]}
    for server, tools in usable.items():
        if count := sum(tool.model_name in surplus for tool in tools):
            problems[server].insert(
                0,
                f"{count} of its tools were left out, because a model takes at most {MAX_TOOLS}."
                " Deny the tools that the agent does not need.",
            )
    return Listing(
        tuple(tool for tools in usable.values() for tool in tools if tool.model_name not in surplus),
        tuple(f"{server}: {text}" for server, texts in problems.items() for text in _abridged(texts)),
    )


def _usable(server: str, grant: PolicyGrant, catalog: Catalog) -> tuple[list[Tool], list[str]]:
    tools: dict[str, Tool] = {}
    problems = list(catalog.problems)
    prefix = f"{server.replace(':', '__')}__"
    plain_names = {prefix + offer.name for offer in catalog.offers}
    for offer in catalog.offers:
        if offer.name in tools:
            made: Tool | str = "Another tool has the same name."
        elif not 0 < len(offer.name) <= MAX_NAME_CHARS or re.search(r"[\x00-\x1f]", offer.name):
            made = f"A name must be 1 to {MAX_NAME_CHARS} characters, with no control characters."
        else:
            name = _model_name(prefix, offer.name, plain_names)
            made = _tool(server, offer, name, grant.policy_for(offer.name))
        if isinstance(made, Tool):
            tools[offer.name] = made
        elif grant.policy_for(offer.name) != "deny":
            problems.append(f"The tool {offer.name[:80]!r} was left out. {made}")
    return list(tools.values()), problems


def _model_name(prefix: str, tool: str, plain_names: set[str]) -> str:
    """The plain name if providers accept it. Otherwise what is readable of it, and a digest of all of it."""
    name = prefix + tool
    if _MODEL_NAME.fullmatch(name):
        return name
    readable = (prefix + "_".join(re.findall(r"[A-Za-z0-9-]+", tool)))[:51]
    while name in plain_names:
        name = f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return name


@lru_cache(maxsize=2048)
def _tool(server: str, offer: Offer, model_name: str, policy: Action) -> Tool | str:
    """The tool, or why there can be none. Cached, so that sessions share the work and the memory."""
    try:
        parameters, original = adapt(offer.schema)
    except Failure as failure:
        return str(failure)
    description = offer.description
    if len(description) > MAX_DESCRIPTION_CHARS:
        description = description[:MAX_DESCRIPTION_CHARS] + " […]"
    if not model_name.endswith(f"__{offer.name}"):
        description = f"{offer.name}: {description}"  # the digest hides what the name said
    return Tool(
        server=server,
        tool=offer.name,
        model_name=model_name,
        description=description,
        parameters=parameters,
        original_schema=original,
        policy=policy,
    )


def _abridged(problems: list[str]) -> list[str]:
    more = len(problems) - _MAX_PROBLEMS_PER_SERVER
    return (
        problems if more <= 1 else [*problems[:_MAX_PROBLEMS_PER_SERVER], f"There are {more} more problems."]
    )
