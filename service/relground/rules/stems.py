"""Which patterns are near-duplicates: equal once stemmed, whatever their articles and tense."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

_DETERMINERS = frozenset("a an the this these those its his her their my our your".split())
# Forms that a stemmer cannot join. "Has" stays apart from "is": they mark opposite voices.
_FORMS = dict.fromkeys("is are was were am been being".split(), "be") | {
    "has": "have",
    "had": "have",
}


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # Slow to import, and serving has no use for it.

    return lru_cache(maxsize=100_000)(PorterStemmer().stem)


def stemmed(keys: Sequence[str]) -> tuple[str, ...]:
    """`keys` are folded words."""
    stem = _stemmer()
    return tuple(_FORMS.get(key) or stem(key) for key in keys if key not in _DETERMINERS)
