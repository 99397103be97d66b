"""Lists usage rows, as opposed to adding them up."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.protocol.base import Page
from roost.protocol.errors import InvalidRequest
from roost.protocol.usage import UsageEvent
from roost.usage.tables import usage

_QUANTITY_NAMES = {
    "harness_runtime": "duration_ms",
    "sandbox_runtime": "duration_ms",
    "function_runtime": "elapsed_ms",
    "volume_write": "bytes",
}


@dataclass(frozen=True, slots=True)
class Selection:
    workspace_id: UUID | None  # None for the whole organization
    starting_at: datetime | None
    ending_at: datetime | None
    metadata: Mapping[str, str]

    def __post_init__(self) -> None:
        if self.starting_at and self.ending_at and self.ending_at <= self.starting_at:
            raise InvalidRequest("ending_at: must be after starting_at")

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        found = [label(key) == value for key, value in self.metadata.items()]
        if self.workspace_id:
            found.append(usage.c.workspace_id == self.workspace_id)
        if self.starting_at:
            found.append(usage.c.accounted_at >= self.starting_at)
        if self.ending_at:
            found.append(usage.c.accounted_at < self.ending_at)
        return found


def label(key: str) -> sa.ColumnElement[str]:
    value: sa.ColumnElement[str] = usage.c.metadata[key].as_string()
    return value


def listed(tx: Tx, selection: Selection, query: PageQuery) -> Page[UsageEvent]:
    return page(tx, usage.select().where(*selection.conditions()), usage.c.id, query, _event)


def in_provider_terms(row: Any) -> tuple[str, dict[str, int]]:
    """A row's tokens as its provider would count them, and the name of that way of counting."""
    read, written = int(row.cache_read_tokens), int(row.cache_write_tokens)
    if row.format == "anthropic":
        return "anthropic", {
            "input_tokens": int(row.input_tokens),
            "output_tokens": int(row.output_tokens),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
        }
    return "openai_responses", {
        "input_tokens": int(row.input_tokens) + read + written,
        "output_tokens": int(row.output_tokens),
        "cached_input_tokens": read,
        "cache_write_input_tokens": written,
        "reasoning_output_tokens": int(row.reasoning_tokens),
    }


def _event(row: Any) -> UsageEvent:
    resource = {**row._mapping, **row.details}
    if row.kind == "llm_tokens":
        format, tokens = in_provider_terms(row)
        resource["usage"] = {"format": format, "usage": tokens}
    elif row.kind in _QUANTITY_NAMES:
        resource[_QUANTITY_NAMES[row.kind]] = row.quantity
    billing = "unrated" if row.cost is None else "rated"
    return UsageEvent.model_validate({**row._mapping, "billing": billing, "resource": resource})
