"""Looks up the current names of the actors and subjects in the audit log."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.protocol.audit import CurrentName, DeletedName, Named

Reference = tuple[str, str]
"""A kind and an id."""
NameQuery = sa.Select[UUID, Any]


@dataclass(frozen=True, slots=True)
class AuditTerms:
    """The `audit_actions` and `audit_names` of all features."""

    actions: Mapping[str, str]
    names: Mapping[str, NameQuery]


def named(table: sa.Table, name: str | sa.ColumnElement[Any]) -> NameQuery:
    return sa.select(table.c.id, table.c[name] if isinstance(name, str) else name)


def look_up(tx: Tx, terms: AuditTerms, references: set[Reference]) -> dict[Reference, Named]:
    """One query for each kind. A reference with no id, or of a kind with no query, is left out."""
    ids: defaultdict[str, list[UUID]] = defaultdict(list)
    for kind, subject_id in references:
        if subject_id and kind in terms.names:
            ids[kind].append(UUID(subject_id))
    names: dict[Reference, Named] = {}
    for kind, wanted in ids.items():
        names |= {(kind, str(each)): DeletedName() for each in wanted}
        select = terms.names[kind]
        for found, name in tx.execute(select.where(select.selected_columns.id.in_(wanted))):
            names[kind, str(found)] = CurrentName(name=name or None)
    return names
