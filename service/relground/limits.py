"""The stated limits. Input past one is refused, never cut. docs/http.md says where each applies."""

from relground.errors import LimitExceeded

BODY_BYTES = 16_000_000
TEXT_CHARACTERS = 2_000_000
ITEMS_PER_REQUEST = 10_000
MENTION_CHARACTERS = 1_000
ENTITIES_PER_DOCUMENT = 100_000
ENTITIES_PER_WINDOW = 256
PAIRS = 2_000_000
SCORES_PER_WINDOW = 10_000_000
TRIPLES = 250_000
EXPLAINED_TRIPLES = 10_000
SEARCH_STEPS = 10_000_000
PATTERN_CHARACTERS = 2_000
PATTERN_WORDS = 100
RULES = 50_000
DRAFT_RULES = 100
TERM_WORDS = 32
TERMS = 500_000


def refuse_past(limit: int, size: int, what: str, remedy: str, field: str | None = None) -> None:
    if size > limit:
        raise LimitExceeded(f"{size:,} {what} is past the limit of {limit:,}; {remedy}", field)
