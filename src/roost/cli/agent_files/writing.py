"""An agent as YAML. Equal agents give equal text, so the text decides whether one has changed."""

from typing import Any
from uuid import UUID

import yaml
from pydantic import BaseModel

from roost.cli.agent_files.names import Names
from roost.cli.agent_files.shorthand import TAGGED, find_all
from roost.client import as_json
from roost.protocol.base import JsonObject
from roost.protocol.config import Config
from roost.transcript.escaping import escape_controls

_FIRST = ("type", "name", "url", "source", "environment")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Writes multi-line text as a block, and escapes control characters."""
        style = '"' if escape_controls(text) != text else "|" if "\n" in text else None
        # `yaml_nodes` reads 1e3 and nUll as YAML 1.2 might, and PyYAML would not quote them.
        if style is None and (text.lower() in ("null", "true", "false") or _is_number(text)):
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def analyze_scalar(self, scalar: str) -> Any:
        analysis = super().analyze_scalar(scalar)
        # One trailing space would turn a whole prompt into a single quoted line.
        analysis.allow_block = bool(scalar) and not yaml.reader.Reader.NON_PRINTABLE.search(scalar)
        return analysis


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)


def version_fields(provider_id: UUID, config: Config, names: Names) -> JsonObject:
    fields: JsonObject = {"model_provider": names.providers.name_of(provider_id), **_unless_default(config)}
    for fallback in fields.get("fallbacks", ()):
        fallback["model_provider"] = names.providers.name_of(UUID(fallback.pop("model_provider_id")))
        fallback["model"] = fallback.pop("model")
    for noun, directory, path in (
        ("skill", names.skills, "skills.*.skill_id"),
        ("function", names.functions, "functions.*.source.function_id"),
    ):
        for holder, _ in find_all(fields, path):
            holder[noun] = directory.name_of(UUID(holder.pop(f"{noun}_id")))
            holder["version"] = holder.pop("version")
    for path in TAGGED:
        for holder, steps in find_all(fields, path):
            match holder[steps[-1]]:
                case {"type": "pinned", "number": number}:
                    holder[steps[-1]] = number
                case {"type": tag, **rest} if not rest:
                    holder[steps[-1]] = tag
    return fields


def security_fields(security: JsonObject) -> JsonObject:
    return {name: value for name, value in security.items() if value}


def _unless_default(value: Any) -> Any:
    """Drops fields that have their default value.

    Keeps those that a newer server added, and `network`, whose default is not always the safe one.
    """
    if not isinstance(value, BaseModel):
        return [_unless_default(each) for each in value] if isinstance(value, list) else as_json(value)
    known = type(value).model_fields
    defaults = {name: field.default for name, field in known.items() if not field.is_required()}
    kept = {}
    for name, each in sorted(value, key=lambda field: field[0] not in _FIRST):
        written = _unless_default(each)
        if name == "network" or name not in defaults or written != _unless_default(defaults[name]):
            kept[name] = written
    return kept


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
