"""Entity types, their common spellings, and what is known of a mention's type."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

TAGGER_TYPES = ("PERSON", "ORG", "LOC", "DATE", "NUMBER", "MISC")

_SPELLINGS = {
    "PERSON": "PER PEOP PEOPLE",
    "ORG": "ORGANIZATION ORGANISATION COMPANY",
    "LOC": "LOCATION GPE PLACE CITY COUNTRY STATE_OR_PROVINCE",
    "DATE": "TIME",
    "NUMBER": "NUM CARDINAL",
    "MISC": "MISCELLANEOUS",
}
_CANONICAL = {other: name for name, others in _SPELLINGS.items() for other in others.split()}


@lru_cache(maxsize=1024)
def canonical_type(name: str | None) -> str | None:
    """One spelling for each type. `O`, which NERO and CoreNLP use for "no type", is None."""
    spelled = re.sub(r"[\s-]+", "_", (name or "").strip()).upper()
    return None if spelled in ("", "O") else _CANONICAL.get(spelled, spelled)


class Typing(NamedTuple):
    """The default is a type that is unknown: it rules nothing out and confirms nothing."""

    confirmed: tuple[str, ...] = ()
    possible: frozenset[str] | None = None
    # What a mention of a user's own type could be in the tagger's terms. A SUPPLIER may be an
    # ORG, and listing it as a term must not cost it the classifier's relations.
    broad: frozenset[str] = frozenset()
    # The caller gave the mention and the tagger its type. The tagger knows none of the user's own
    # types, so its guess rules none of them out.
    guessed: bool = False

    @classmethod
    def certain(cls, names: Collection[str]) -> "Typing":
        return cls(tuple(sorted(names)), frozenset(names))

    @property
    def name(self) -> str | None:
        return self.confirmed[0] if self.confirmed else None

    def confirms(self, slot: str | None) -> bool:
        return slot is None or slot in self.confirmed

    def admits(self, slot: str | None) -> bool:
        if slot is None or self.possible is None:
            return True
        return slot in self.possible or (self.guessed and slot not in TAGGER_TYPES)

    def suits(self, types: Collection[str]) -> bool:
        """Whether this could be an argument of a relation that takes these types."""
        return not types or any(map(self.admits, types)) or not self.broad.isdisjoint(types)
