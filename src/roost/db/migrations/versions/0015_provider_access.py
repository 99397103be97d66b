"""What may be read back of a provider's headers and cloud credentials."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("model_providers", sa.Column("shown_access", sa.Text(), nullable=True))
