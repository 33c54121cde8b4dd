"""Rules, term lists, cached vectors and the version counter."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = op.create_table("state", sa.Column("version", sa.BigInteger, nullable=False))
    op.bulk_insert(state, [{"version": 0}])
    op.create_table(
        "rules",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("relation", sa.Text, nullable=False),
        sa.Column("pattern", sa.Text, nullable=False),
        sa.Column("match", sa.Text, nullable=False),
        sa.Column("suppresses", sa.JSON, nullable=False),
        sa.Column("symmetric", sa.Boolean, nullable=False),
    )
    op.create_table(
        "terms",
        sa.Column("type", sa.Text, primary_key=True),
        sa.Column("terms", sa.JSON, nullable=False),
    )
    op.create_table(
        "vectors",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
