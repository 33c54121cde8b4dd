"""Exact matching: the words as written, ignoring case and spacing."""

from collections.abc import Mapping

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
                if len(between) in _reaches(self._patterns[number].between, between):
                    found.append(number)
        return [
            number
            for number in sorted(found)
            if _reaches(self._patterns[number].before[::-1], keys[: first.start][::-1])
            and _reaches(self._patterns[number].after, keys[second.end :])
        ]


def _reaches(elements: Keys, keys: Keys) -> set[int]:
    """The lengths of all prefixes of `keys` that match. Sets keep the work quadratic at worst."""
    places = {0}
    for element in elements:
        if element != WILDCARD:
            places = {at + 1 for at in places if at < len(keys) and keys[at] == element}
            continue
        frontier, places = places, set()
        for _ in range(WILDCARD_WORDS):
            frontier = {at + 1 for at in frontier if at < len(keys) and keys[at] not in _NEVER_WILD}
            places |= frontier
    return places
