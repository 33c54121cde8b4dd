"""relground: text in, explained (subject, relation, object) facts out."""

from relground.errors import (
    BundleError,
    InvalidInput,
    LimitExceeded,
    NotFound,
    RelgroundError,
    RuleConflict,
    StoreError,
)
from relground.extractor import Extractor
from relground.results import Decision, Entity, Extraction, Results, RuleMatch, Triple
from relground.rules.rule import Rule

__all__ = [
    "BundleError",
    "Decision",
    "Entity",
    "Extraction",
    "Extractor",
    "InvalidInput",
    "LimitExceeded",
    "NotFound",
    "RelgroundError",
    "Results",
    "Rule",
    "RuleConflict",
    "RuleMatch",
    "StoreError",
    "Triple",
]
