"""The last version that did more than add rules. A reader past it need fetch only the new ones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "state", sa.Column("rewritten", sa.BigInteger, nullable=False, server_default="0")
    )
