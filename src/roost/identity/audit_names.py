"""What the things that the audit log mentions are called now."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.protocol.audit import CurrentName, DeletedName, Named

Thing = tuple[str, str]
"""A kind and an id."""
NameQuery = sa.Select[UUID, Any]


@dataclass(frozen=True, slots=True)
class AuditTerms:
    """The `audit_actions` and `audit_names` of all features."""

    actions: Mapping[str, str]
    names: Mapping[str, NameQuery]


def named(table: sa.Table, name: str | sa.ColumnElement[Any]) -> NameQuery:
    return sa.select(table.c.id, table.c[name] if isinstance(name, str) else name)


def look_up(tx: Tx, terms: AuditTerms, things: set[Thing]) -> dict[Thing, Named]:
    """One query for each kind. A thing without an id, or of a kind that has no table, is left out."""
    ids: defaultdict[str, list[UUID]] = defaultdict(list)
    for kind, thing_id in things:
        if thing_id and kind in terms.names:
            ids[kind].append(UUID(thing_id))
    names: dict[Thing, Named] = {}
    for kind, wanted in ids.items():
        names |= {(kind, str(each)): DeletedName() for each in wanted}
        select = terms.names[kind]
        for found, name in tx.execute(select.where(select.selected_columns.id.in_(wanted))):
            names[kind, str(found)] = CurrentName(name=name or None)
    return names
