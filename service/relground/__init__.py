"""relground: text in, explained (subject, relation, object) facts out."""

from relground.collector import uncollected as _uncollected

with _uncollected():
    from relground.client import Client
    from relground.errors import (
        BundleError,
        EditConflict,
        Forbidden,
        InvalidInput,
        LimitExceeded,
        NotFound,
        Overloaded,
        RelgroundError,
        RuleConflict,
        StaleRules,
        StoreError,
        Unauthorized,
        Unreachable,
    )
    from relground.extractor import Extractor
    from relground.inspection import Inspection
    from relground.preview import Preview
    from relground.results import (
        Change,
        Decision,
        Entity,
        Extraction,
        MinedPattern,
        Results,
        RuleMatch,
        Triple,
    )
    from relground.rules.rule import Rule

__all__ = [
    "BundleError",
    "Change",
    "Client",
    "Decision",
    "EditConflict",
    "Entity",
    "Extraction",
    "Extractor",
    "Forbidden",
    "Inspection",
    "InvalidInput",
    "LimitExceeded",
    "MinedPattern",
    "NotFound",
    "Overloaded",
    "Preview",
    "RelgroundError",
    "Results",
    "Rule",
    "RuleConflict",
    "RuleMatch",
    "StaleRules",
    "StoreError",
    "Triple",
    "Unauthorized",
    "Unreachable",
]
