"""Applies a grant's rules, and reports any rule that has no effect."""

import re
from collections.abc import Collection, Container, Mapping

from roost.engine.tools import Tool
from roost.engine.waits.approvals import ConditionResult
from roost.protocol.base import JsonObject
from roost.protocol.config import Action, PolicyGrant, ToolRule
from roost.tools.checks import schema_checks
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure

MAX_RULES = 1000


def prefix(server: str) -> str:
    """What the model's name for each of a server's tools begins with."""
    return f"{server.replace(':', '__')}__"


async def check(checker: Checker, server: str, grant: PolicyGrant) -> None:
    """Raises Failure for what is wrong whichever tools the server has."""
    if len(grant.tools) > MAX_RULES:
        raise Failure(f"A grant may have {MAX_RULES:,} rules.")
    for rule in grant.tools:
        if (own := rule.name.removeprefix(prefix(server))) != rule.name:
            is_shortened = re.search(r"_[0-9a-f]{12}$", rule.name[:65])
            advice = "Use the tool's own name." if is_shortened else f'Name it "{own[:256]}".'
            raise Failure(f'the rule for "{rule.name[:256]}": That is the name that the model sees. {advice}')
        try:
            if rule.when:
                await checker.run("check_condition", rule.when)
        except Failure as failure:
            raise Failure(f'the condition for "{rule.name}": {failure}') from None


def by_name(grant: PolicyGrant) -> dict[str, ToolRule]:
    return {rule.name: rule for rule in grant.tools}


def rule_for(named: Mapping[str, ToolRule], default: Action, name: str, model_name: str) -> ToolRule | None:
    """The rule that decides a tool's policy, or None if the default does.

    Version 0.1.0 published rules under the name that the model sees. Such a rule holds where it is
    stricter than the policy without it, so an upgrade never allows more than before.
    """
    own, misnamed = named.get(name), named.get(model_name)
    usual = _strictness(own.policy, own.when) if own else _strictness(default, None)
    return misnamed if misnamed and _strictness(misnamed.policy, misnamed.when) > usual else own


def _strictness(policy: Action, condition: str | None) -> tuple[int, bool]:
    return ("allow", "require_approval", "deny").index(policy), not condition


def unmatched(grant: PolicyGrant, names: Collection[str], applied: Container[str]) -> list[str]:
    """A problem for each rule that is not `applied`, and is for none of the tools with these names."""
    unused = [rule.name[:256] for rule in grant.tools if rule.name not in names and rule.name not in applied]
    if not unused:
        return []
    alike = {_folded(name): name for name in names}
    problems = []
    for name in unused:
        meant = alike.get(_folded(name)) or alike.get(_folded(name.split("__", 2)[-1]))
        hint = f' Did you mean "{meant}"?' if meant else ""
        problems.append(f'The rule for "{name}" matches no listed tool, so it has no effect.{hint}')
    return problems


async def condition_problem(checker: Checker, tool: Tool, condition: str) -> str | None:
    """Why the condition cannot be trusted with this tool's calls."""
    try:
        return await schema_checks.unknown_argument(checker, tool.schema_to_check, condition)
    except Failure as failure:
        return str(failure)


async def evaluate(checker: Checker, tool: Tool, condition: str, arguments: JsonObject) -> ConditionResult:
    """A person is asked unless the condition evaluates to false."""
    if problem := await condition_problem(checker, tool, condition):
        return ConditionResult(condition, asks=True, problem=problem)
    try:
        return ConditionResult(condition, asks=await checker.run("evaluate", condition, arguments))
    except Failure as failure:
        return ConditionResult(condition, asks=True, problem=str(failure))


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
