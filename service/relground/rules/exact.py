"""Exact matching: the words as written, ignoring case and spacing."""

from collections.abc import Mapping
from functools import lru_cache

from relground.rules.listing import listed
from relground.rules.pattern import WILDCARD, Pattern
from relground.text.words import Span

Keys = tuple[str, ...]

WILDCARD_WORDS = 3

# Words that would change what a pattern says, so `*` never stands for them. "t" is from "n't".
_NEVER_WILD = frozenset(
    """not no never neither nor none nobody nothing without cannot t hardly scarcely
    can could may might must shall should will would ought ll
    by
    but while whereas although though because if unless whether when that which who whom whose
    , ; : . ! ? ( ) \u2014""".split()
)


class ExactIndex:
    """Finds the patterns whose words match around a pair. Types are the caller's concern."""

    def __init__(self) -> None:
        self._patterns: dict[int, Pattern] = {}
        self._fixed: dict[tuple[bool, Keys], list[int]] = {}
        # Patterns with `*` between the slots, under their longest word there.
        self._wild: dict[tuple[bool, str], list[int]] = {}
        self._widest = 0

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def extended(self, patterns: Mapping[int, Pattern]) -> "ExactIndex":
        """A new index that has these too, under their numbers."""
        fixed, wild, widest = [], [], self._widest
        for number, pattern in patterns.items():
            between = pattern.between
            stars = between.count(WILDCARD)
            widest = max(widest, len(between) + stars * (WILDCARD_WORDS - 1))
            if stars:
                anchor = max((word for word in between if word != WILDCARD), key=len, default="")
                wild.append(((pattern.subject_first, anchor), number))
            else:
                fixed.append(((pattern.subject_first, between), number))
        index = ExactIndex()
        index._patterns, index._widest = {**self._patterns, **patterns}, widest
        index._fixed, index._wild = listed(self._fixed, fixed), listed(self._wild, wild)
        return index

    def matches(self, keys: Keys, subject: Span, object_: Span) -> list[int]:
        """The numbers of the matching patterns, in order. `keys` are a sentence's folded words."""
        subject_first = subject < object_
        first, second = (subject, object_) if subject_first else (object_, subject)
        if not 0 <= second.start - first.end <= self._widest:
            return []
        between = keys[first.end : second.start]
        found = list(self._fixed.get((subject_first, between), ()))
        for anchor in {"", *between} if self._wild else ():
            for number in self._wild.get((subject_first, anchor), ()):
                if _reach(self._patterns[number].between, keys, first.end) >> second.start & 1:
                    found.append(number)
        return [
            number
            for number in sorted(found)
            if _reach(self._patterns[number].after, keys, second.end)
            and _reach(self._patterns[number].before[::-1], keys[::-1], len(keys) - first.start)
        ]


def _reach(elements: Keys, keys: Keys, start: int) -> int:
    """A bit for each place at which a match from `start` can end. No pattern backtracks."""
    places = 1 << start
    fits = _places(keys) if elements else {}
    for element in elements:
        mask = fits.get(element, 0)
        frontier = places = (places & mask) << 1
        if not places:
            break
        for _ in range(WILDCARD_WORDS - 1 if element == WILDCARD else 0):
            frontier = (frontier & mask) << 1
            places |= frontier
    return places


@lru_cache(maxsize=16)
def _places(keys: Keys) -> dict[str, int]:
    """For each word, and for the wildcard, a bit for each place that it fits."""
    places = {WILDCARD: 0}
    for at, key in enumerate(keys):
        places[key] = places.get(key, 0) | 1 << at
        places[WILDCARD] |= (key not in _NEVER_WILD) << at
    return places
