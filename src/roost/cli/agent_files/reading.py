"""Reads a file's agents into the API's configs, and reports each mistake with its line."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from roost.cli.agent_files.names import Directory, Names, Unresolved
from roost.cli.agent_files.shorthand import TAGGED, find_all
from roost.cli.agent_files.yaml_nodes import Node, Steps
from roost.cli.messages import Failed, Mistake, Mistakes
from roost.cli.text_files import read_text
from roost.protocol.agents import AgentName, AgentSecurity, NewConfig
from roost.protocol.base import JsonObject
from roost.protocol.config import Config

_UNRESOLVED = UUID(int=0)  # stands in for a name that fits nothing, so that the rest is still checked
_LISTS = {
    "mcp": "mcp",
    "fn": "functions",
    "sandbox": "sandboxes",
    "skills": "skills",
    "functions": "functions",
}
_WORDING = {
    "missing": "is required",
    "string_type": "must be text. If it looks like a number, put it in quotes",
    "int_type": "must be a whole number, such as 8192, without quotes",
    "float_type": "must be a number, such as 0.7, without quotes",
    "list_type": "must be a list",
    "dict_type": "must be a mapping",
    "model_type": "must be a mapping",
    "model_attributes_type": "must be a mapping",
    "union_tag_invalid": "must be one of {expected_tags}",
    "union_tag_not_found": "needs a {discriminator}",
    "literal_error": "must be {expected}",
    "value_error": "{error}",
}


class _Entry(AgentSecurity, NewConfig):
    model_config = Config.model_config

    name: AgentName


@dataclass(frozen=True, slots=True)
class Declared:
    name: str
    provider_id: UUID
    config: NewConfig
    security: JsonObject  # the fields that the file gives. The others stay as they are
    file: Path
    node: Node

    def mistake(self, steps: Steps, message: str) -> Mistake:
        return Mistake(self.file, self.node.find(steps)[0].line, message)

    def refused(self, message: str) -> Mistake:
        """Finds the line of a server's refusal, which begins with a field's path or a grant's name."""
        if grant := re.match(rf'({"|".join(_LISTS)}):(?: ")?([a-z0-9-]+)"?:? (\w*)', message):
            key, word = _LISTS[grant[1]], grant[3]
            index = [each.name for each in getattr(self.config, key)].index(grant[2])
            within = {"mcp": ["url"], "sandboxes": ["environment", "release"]}.get(key) or (
                [word]
                if word == "http_credentials"
                else ["source", "version" if word == "pins" else "package"]
            )
            return self.mistake([key, index, *within], message)
        steps = re.findall(r"\w+", message.partition(" ")[0].replace("model_provider_id", "model_provider"))
        return self.mistake([int(step) if step.isdecimal() else step for step in steps], message)


def read_agents(file: Path, root: Node, names: Names) -> tuple[list[Declared], list[Mistake]]:
    """Returns the valid agents, and the mistakes in the others."""
    listed = root.child("agents")
    if not listed or not isinstance(listed.value, list):
        raise Mistakes(
            Mistake(file, (listed or root).line, 'The file needs "agents:", with a list under it.')
        )
    mistakes = [
        Mistake(
            file, node.line, f'{key}: is not a known key. Only "agents" and keys that begin with "x-" are'
        )
        for key, node in root.value.items()
        if key != "agents" and not key.startswith("x-")
    ]
    mistakes += _repeated_names(file, listed)
    agents = []
    for node in listed.value:
        try:
            agents.append(_AgentReader(file, node, names).read())
        except Mistakes as found:
            mistakes += found.found
    return agents, mistakes


def _repeated_names(file: Path, listed: Node) -> Iterator[Mistake]:
    lines: dict[str, int] = {}
    for item in listed.value if isinstance(listed.value, list) else ():
        if (name := item.child("name")) and isinstance(name.value, str):
            if name.value in lines:
                yield Mistake(
                    file, name.line, f'The name "{name.value}" is taken, on line {lines[name.value]}.'
                )
            lines.setdefault(name.value, name.line)


class _AgentReader:
    def __init__(self, file: Path, node: Node, names: Names) -> None:
        self._file, self._node, self._names = file, node, names
        self._mistakes: list[Mistake] = []
        self._without_provider: list[Steps] = []  # the models whose provider was not found

    def read(self) -> Declared:
        fields = self._node.plain()
        if not isinstance(fields, dict):
            raise Mistakes(
                Mistake(self._file, self._node.line, "An agent is a mapping, with a name and a model.")
            )
        provider_id = self._resolve_provider(fields, [])
        for holder, steps in find_all(fields, "fallbacks.*"):
            if isinstance(fallback := holder[steps[-1]], dict):
                if "model_provider_id" in fallback:
                    self._note([*steps, "model_provider_id"], 'is not a known key. Is it "model_provider"?')
                fallback["model_provider_id"] = self._resolve_provider(fallback, steps)
        self._read_prompt(fields)
        self._resolve_packages(fields)
        self._expand_shorthand(fields)
        for path in (
            "mcp",
            "skills",
            "functions",
            "sandboxes",
            "mcp.*.tools",
            "functions.*.tools",
            "sandboxes.*.tools",
        ):
            for _, steps in find_all(fields, path):
                self._mistakes += _repeated_names(self._file, self._node.find(steps)[0])
        try:
            entry = _Entry.model_validate(fields)
        except ValidationError as error:
            for problem in error.errors():
                self._note_problem(problem)
        if self._mistakes:
            raise Mistakes(*self._mistakes)
        config = NewConfig(**{name: getattr(entry, name) for name in Config.model_fields})
        security = {name: getattr(entry, name) for name in AgentSecurity.model_fields if name in fields}
        return Declared(entry.name, provider_id, config, security, self._file, self._node)

    def _resolve_provider(self, holder: JsonObject, steps: Steps) -> UUID:
        """The provider of the agent or of a fallback, which also gives the model beside it its format."""
        provider_id = self._resolve(self._names.providers, holder, [*steps, "model_provider"], None)
        if provider_id == _UNRESOLVED:
            self._without_provider.append((*steps, "model"))
        elif isinstance(holder.get("model"), dict):
            holder["model"].setdefault("format", self._names.format_of(provider_id))
        return provider_id

    def _read_prompt(self, fields: JsonObject) -> None:
        if (name := fields.pop("system_prompt_file", None)) is None:
            return
        if "system_prompt" in fields:
            self._note(["system_prompt_file"], "give this or system_prompt, not both")
        elif not isinstance(name, str) or "\0" in name:
            self._note(["system_prompt_file"], "must be a file's path")
        else:
            try:
                fields["system_prompt"] = read_text(self._file.parent / name)
            except Failed as failure:
                self._note(["system_prompt_file"], str(failure))

    def _resolve_packages(self, fields: JsonObject) -> None:
        for holder, steps in find_all(fields, "skills.*"):
            if isinstance(grant := holder[steps[-1]], dict):
                self._resolve_package(self._names.skills, grant, [*steps, "skill"], grant.get("name"))
        for grant, steps in find_all(fields, "functions.*.source"):
            if isinstance(source := grant["source"], dict) and source.get("type") == "workspace":
                self._resolve_package(self._names.functions, source, [*steps, "function"], grant.get("name"))

    def _resolve_package(self, directory: Directory, holder: JsonObject, steps: Steps, default: Any) -> None:
        holder.setdefault("version", "latest")
        key = f"{steps[-1]}_id"
        if key not in holder:
            holder[key] = self._resolve(directory, holder, steps, default)

    def _resolve(self, directory: Directory, holder: JsonObject, steps: Steps, default: Any) -> UUID:
        name = holder.pop(str(steps[-1]), default)
        try:
            return directory.id_of(None if name is None else str(name))
        except Unresolved as unresolved:
            self._note(steps, str(unresolved))
            return _UNRESOLVED

    def _expand_shorthand(self, fields: JsonObject) -> None:
        for path in TAGGED:
            for holder, steps in find_all(fields, path):
                match holder[steps[-1]]:
                    case str(tag):
                        holder[steps[-1]] = {"type": tag}
                    case bool(on) if steps[-1] in ("attachments", "data"):
                        holder[steps[-1]] = {"type": "enabled" if on else "disabled"}
                    case int(number) if steps[-1] == "version":
                        holder[steps[-1]] = {"type": "pinned", "number": number}

    def _note_problem(self, problem: Mapping[str, Any]) -> None:
        kind, loc = problem["type"], problem["loc"]
        if kind == "union_tag_not_found" and loc in self._without_provider:
            return  # the provider would have given the format
        if self._mistakes and "appears more than once" in problem["msg"]:
            return  # noted already, with a better line
        steps = self._node.find(loc)[1]
        if kind == "missing":
            steps = [*self._node.find(loc[:-1])[1], loc[-1]]
        if kind == "extra_forbidden":
            self._note(steps, _unknown_key(str(loc[-1])))
        else:
            wording = _WORDING.get(kind)
            self._note(steps, wording.format_map(problem.get("ctx", {})) if wording else problem["msg"])

    def _note(self, steps: Steps, message: str) -> None:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        line = self._node.find(steps)[0].line
        self._mistakes.append(Mistake(self._file, line, f"{path}: {message}" if path else message))


def _unknown_key(key: str) -> str:
    schema = _Entry.model_json_schema()
    known = {name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())}
    known |= {"model_provider", "system_prompt_file", "skill", "function"}
    if key in known:
        return "does not belong here"
    return "is not a known key" + "".join(f'. Is it "{near}"?' for near in get_close_matches(key, known, 1))
