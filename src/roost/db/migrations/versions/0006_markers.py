"""Which bucket and which mount have this database's files."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "markers",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("marker", sa.Uuid(), nullable=False),
        sa.PrimaryKeyConstraint("kind", name="pk_markers"),
    )
