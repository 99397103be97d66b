"""Turns what the sources offer into one list of tools that every provider accepts."""

import asyncio
import hashlib
import re
from collections.abc import Container, Sequence
from itertools import zip_longest
from uuid import UUID

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.config import Action, PolicyGrant
from roost.tools import rules
from roost.tools.checks import schema_checks
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure
from roost.tools.source import MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, Catalog, Listing, Offer

MAX_TOOLS = 128  # OpenAI's limit, the lowest of the providers'
_MAX_PROBLEMS_PER_SERVER = 10
_YIELD_EVERY = 50  # offers. Checking a cached schema never yields to other tasks by itself
_MODEL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


async def assemble(
    owner: UUID, offered: Sequence[tuple[str, PolicyGrant, Catalog]], room: int = MAX_TOOLS
) -> Listing:
    """At most `room` tools are offered. The schema checks count against `owner`, a session or workspace."""
    usable: dict[str, list[Tool]] = {}
    problems: dict[str, list[str]] = {}
    queues = []
    for server, grant, catalog in offered:
        # Each has its own budget, so that one server's slow schemas cost only its own tools.
        usable[server], problems[server] = await _usable(Checker(owner), server, grant, catalog)
        ruled = {rule.name for rule in grant.tools}
        shown = [tool for tool in usable[server] if tool.policy != "deny"]
        queues.append(sorted(shown, key=lambda tool: ruled.isdisjoint((tool.tool, tool.model_name))))

    # One tool is taken from each server in turn, so one with hundreds of tools cannot crowd out the rest.
    in_order = [tool for turn in zip_longest(*queues) for tool in turn if tool]
    surplus = {tool.model_name for tool in in_order[room:]}
    for server, tools in usable.items():
        if count := sum(tool.model_name in surplus for tool in tools):
            problems[server].insert(
                0,
                f"{count} of its tools were left out, because a model takes at most {MAX_TOOLS}."
                " Deny the tools that the agent does not need.",
            )
    kept: list[Tool] = []
    for server, _, catalog in offered:
        own = [tool for tool in usable[server] if tool.model_name not in surplus]
        kept += _with_instructions(own, catalog.instructions)
    return Listing(
        tuple(kept),
        tuple(f"{server}: {text}" for server, texts in problems.items() for text in texts),
    )


def _with_instructions(tools: list[Tool], instructions: str | None) -> list[Tool]:
    """A server with no tool that the model is offered has no say."""
    first = next((tool for tool in tools if tool.policy != "deny"), None) if instructions else None
    return [
        tool.model_copy(update={"instructions": instructions}) if tool is first else tool for tool in tools
    ]


async def _usable(
    checker: Checker, server: str, grant: PolicyGrant, catalog: Catalog
) -> tuple[list[Tool], list[str]]:
    tools: dict[str, Tool] = {}
    prefix, names = rules.prefix(server), {offer.name for offer in catalog.offers}
    plain_names = {prefix + name for name in names}
    named, applied = rules.by_name(grant), set[str]()
    rule_problems, problems = [], list(catalog.problems)
    for count, offer in enumerate(catalog.offers, 1):
        if count % _YIELD_EVERY == 0:
            await asyncio.sleep(0)
        model_name = _model_name(prefix, offer.name[: MAX_NAME_CHARS + 1], plain_names)
        if rule := rules.rule_for(named, grant.default_policy, offer.name, model_name):
            applied.add(rule.name)
        policy = rule.policy if rule else grant.default_policy
        try:
            _check_name(offer.name, tools)
            schemas = await schema_checks.adapted(checker, offer.schema)
        except Failure as failure:
            if policy != "deny":
                problems.append(f"The tool {offer.name[:80]!r} was left out. {failure}")
            continue
        tool = tools[offer.name] = make_tool(server, offer, model_name, policy, *schemas)
        if rule and rule.when and (problem := await rules.condition_problem(checker, tool, rule.when)):
            rule_problems.append(
                f'The condition for "{rule.name}" cannot be used, so every call asks. {problem}'
            )
    is_unavailable = catalog.problems and not names
    unmatched = [] if is_unavailable else rules.unmatched(grant, names, applied)
    return list(tools.values()), [*_first_problems(problems), *_first_problems([*unmatched, *rule_problems])]


def _check_name(name: str, taken: Container[str]) -> None:
    if name in taken:
        raise Failure("Another tool has the same name.")
    if not 0 < len(name) <= MAX_NAME_CHARS or re.search(r"[\x00-\x1f]", name):
        raise Failure(f"A name must be 1 to {MAX_NAME_CHARS} characters, with no control characters.")


def _model_name(prefix: str, tool: str, plain_names: set[str]) -> str:
    """The plain name if providers accept it. Otherwise what is readable of it, and a digest of all of it."""
    name = prefix + tool
    if _MODEL_NAME.fullmatch(name):
        return name
    readable = (prefix + "_".join(re.findall(r"[A-Za-z0-9-]+", tool)))[:51]
    while name in plain_names:
        name = f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return name


def make_tool(
    server: str,
    offer: Offer,
    model_name: str,
    policy: Action,
    parameters: JsonObject,
    original: JsonObject | None = None,
) -> Tool:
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


def _first_problems(problems: list[str]) -> list[str]:
    more = len(problems) - _MAX_PROBLEMS_PER_SERVER
    return (
        problems if more <= 1 else [*problems[:_MAX_PROBLEMS_PER_SERVER], f"There are {more} more problems."]
    )
