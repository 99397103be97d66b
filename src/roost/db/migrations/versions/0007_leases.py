"""Whether a sandbox's archive has all its files, and requests for the worker that has a session's lease."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("sandboxes", sa.Column("changes", sa.Text(), nullable=True))
    op.create_index("ix_sandboxes_changes", "sandboxes", ["changes"])
    op.execute(
        "UPDATE sandboxes SET changes = 'unsaved' "
        "WHERE status IN ('running', 'draining') OR (status <> 'failed' AND problem IS NOT NULL)"
    )
    op.create_table(
        "errands",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("request", sa.LargeBinary(), nullable=False),
        sa.Column("taken", sa.Boolean(), nullable=False),
        sa.Column("answer", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_errands"),
    )
