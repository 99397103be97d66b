"""How a feature declares the files that its rows refer to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

SAMPLES = 5

Kind = Literal["blobs", "volumes"]


@dataclass(frozen=True, slots=True)
class StoredFiles:
    rows: sa.Select[*tuple[Any, ...]]
    """Selects plain columns, with one row for each blob, or for each volume that is not empty."""
    key: Callable[[Any], str]
    """Gives a row's blob key, or its volume's folder."""
    size: Callable[[Any], int | None] = lambda _: None
    """Gives the blob's size in bytes, if the row records it."""
    kind: Kind = "blobs"

    def listed(self, connection: sa.Connection) -> Iterator[tuple[str, int | None]]:
        """Yields each key and size. An earlier release's database may lack the table, and then has none."""
        inspector = sa.inspect(connection)
        if all(map(inspector.has_table, {column.table.name for column in self.rows.selected_columns})):
            for row in connection.execute(self.rows):
                yield self.key(row), self.size(row)

    def sample_folders(self, connection: sa.Connection) -> list[str]:
        """Names a few folders that hold files, if the server was given the right bucket or mount."""
        keys = [self.key(row) for row in connection.execute(self.rows.limit(SAMPLES))]
        return [key.rpartition("/")[0] for key in keys] if self.kind == "blobs" else keys
