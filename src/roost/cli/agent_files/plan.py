"""Compares an agent file with a server, and lists the changes to apply."""

from collections import defaultdict
from dataclasses import dataclass, replace
from difflib import unified_diff
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from roost.cli.agent_files.names import Names
from roost.cli.agent_files.reading import Declared, read_agents
from roost.cli.agent_files.writing import security_fields, to_yaml, version_fields
from roost.cli.agent_files.yaml_nodes import Node
from roost.cli.messages import Mistakes
from roost.client import InvalidRequest, Roost
from roost.protocol.agents import Agent, AgentVersion
from roost.protocol.base import JsonObject


@dataclass(frozen=True, slots=True)
class Change:
    declared: Declared
    agent: Agent | None
    publishes: bool
    new_security: JsonObject  # the fields that change
    diff: list[str]

    @property
    def action(self) -> Literal["create", "update", "none"]:
        return "create" if self.agent is None else "update" if self.diff else "none"

    @property
    def based_on(self) -> int:
        return self.agent.latest_version if self.agent else 0

    @property
    def version(self) -> int:
        """The agent's latest version after the change."""
        return self.based_on + self.publishes


def plan(roost: Roost, file: Path, root: Node) -> list[Change]:
    """Raises Mistakes with all that is wrong, whether it is found here or by the server."""
    names = Names(roost)
    agents, mistakes = read_agents(file, root, names)
    existing = defaultdict(list)
    for agent in roost.agents.list():
        existing[agent.name].append(agent)
    by_normalized = {_normalized(name): name for name in existing}
    changes = []
    for declared in agents:
        if len(alike := existing[declared.name]) > 1:
            message = f'{len(alike)} agents on the server are named "{declared.name}". Rename all but one.'
            mistakes.append(declared.mistake(["name"], message))
            continue
        if not alike and (similar := by_normalized.get(_normalized(declared.name))):
            message = (
                f'This would be a new agent, but only spaces or full-width forms tell it from "{similar}".'
            )
            mistakes.append(declared.mistake(["name"], message))
            continue
        changes.append(change := _compare(roost, names, declared, alike[0] if alike else None))
        if change.publishes:
            try:
                roost.agents.check(declared.config, model_provider_id=declared.provider_id)
            except InvalidRequest as refusal:
                mistakes.append(declared.refused(str(refusal)))
    if mistakes:
        raise Mistakes(*mistakes)
    return changes


def latest_fields(roost: Roost, names: Names, agent: Agent) -> JsonObject:
    if not agent.latest_version:
        return {}
    latest = roost.agents.version(agent.id, agent.latest_version)
    return version_fields(latest.model_provider_id, latest.config, names)


def _compare(roost: Roost, names: Names, declared: Declared, agent: Agent | None) -> Change:
    latest = roost.agents.version(agent.id, agent.latest_version) if agent and agent.latest_version else None
    before = _lines(version_fields(latest.model_provider_id, latest.config, names) if latest else {})
    declared = _with_known_window(declared, latest) if latest else declared
    after = _lines(version_fields(declared.provider_id, declared.config, names))
    publishes = before != after
    current = roost.agents.security(agent.id).model_dump() if agent and declared.security else {}
    new_security = {
        name: wanted
        for name, wanted in declared.security.items()
        if {*(wanted or ())} != {*current.get(name, ())}
    }
    before += _lines(security_fields({name: current.get(name) for name in new_security}))
    after += _lines(security_fields(new_security))
    diff = list(unified_diff(before, after, lineterm=""))[2:]
    return Change(declared, agent, publishes, new_security, diff)


def _with_known_window(declared: Declared, latest: AgentVersion) -> Declared:
    """A window that the file leaves out stays as it is, while the provider and the model do."""
    model, known = declared.config.model, latest.config.model
    if model.context_window or (declared.provider_id, model.model) != (latest.model_provider_id, known.model):
        return declared
    model = model.model_copy(update={"context_window": known.context_window})
    return replace(declared, config=declared.config.model_copy(update={"model": model}))


def _normalized(name: str) -> str:
    return " ".join(normalize("NFKC", name).split())


def _lines(fields: JsonObject) -> list[str]:
    return to_yaml(fields).split("\n")[:-1] if fields else []
