"""The stated limits. Input past one is refused, never cut."""

from relground.errors import LimitExceeded

BODY_BYTES = 16_000_000
TEXT_CHARACTERS = 2_000_000
ITEMS_PER_REQUEST = 10_000
ENTITIES_PER_WINDOW = 256
PATTERN_CHARACTERS = 2_000
PATTERN_WORDS = 100
TERM_WORDS = 32
TRIPLES_PER_REQUEST = 500_000


def refuse_past(limit: int, size: int, what: str, remedy: str, field: str | None = None) -> None:
    if size > limit:
        raise LimitExceeded(f"{size:,} {what} is past the limit of {limit:,}; {remedy}", field)
