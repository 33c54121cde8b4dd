"""Every change with its time, and the rows that it ended. History starts at this upgrade."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("rules", "terms"):
        op.add_column(table, sa.Column("since", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("rules_since", "rules", ["since"])
    op.create_table(
        "old_rules",
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("relation", sa.Text, nullable=False),
        sa.Column("pattern", sa.Text, nullable=False),
        sa.Column("match", sa.Text, nullable=False),
        sa.Column("suppresses", sa.JSON, nullable=False),
        sa.Column("symmetric", sa.Boolean, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("until", sa.BigInteger, primary_key=True),
    )
    op.create_table(
        "old_terms",
        sa.Column("type", sa.Text, primary_key=True),
        sa.Column("terms", sa.JSON, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("until", sa.BigInteger, primary_key=True),
    )
    changes = op.create_table(
        "changes",
        sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
    )
    first = {
        "version": op.get_bind().scalar(sa.text("SELECT version FROM state")),
        "time": datetime.now(UTC).isoformat(),
        "action": "start",
        "summary": "history starts here",
    }
    op.bulk_insert(changes, [first])
