"""One version of all rules and term lists, ready for matching. It never changes once built."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relground.rules.exact import ExactIndex
from relground.rules.listing import listed
from relground.rules.rule import Rule
from relground.rules.soft import Floats, Group, SoftIndex
from relground.schema import NO_RELATION
from relground.text.terms import TermIndex


@dataclass(frozen=True)
class EncodedRule:
    rule: Rule
    # The matcher's unit vector, followed by the chance that the rule's own words deny or doubt.
    encoding: Floats
    from_user: bool = True  # Otherwise it came with the bundle, and never matches softly.
    acts: bool = True  # Otherwise it only explains.

    @property
    def vector(self) -> Floats:
        return self.encoding[:-1]

    @cached_property
    def denying(self) -> bool:
        return bool(self.encoding[-1] > 0.5)


class RuleIndex:
    """A rule's number is its place in `entries`."""

    def __init__(self, version: int, entries: Sequence[EncodedRule], terms: TermIndex) -> None:
        self.version = version
        self.terms = terms
        self.entries: list[EncodedRule] = []
        self.rules: list[Rule] = []
        self.exact, self.exact_acting, self.soft = ExactIndex(), ExactIndex(), SoftIndex()
        self.by_relation: dict[str, list[int]] = {}
        self.by_wording: dict[object, list[Rule]] = {}  # The acting ones.
        self.symmetric: set[str] = set()
        self._vectors: dict[str, Floats] = {}
        self._add(entries)

    def extended(self, version: int, entries: Sequence[EncodedRule]) -> "RuleIndex":
        """With more rules. It shares all that they leave as it is, so the cost is theirs alone."""
        index = copy.copy(self)
        index.version = version
        index._add(entries)
        return index

    def without(self, entry: EncodedRule) -> "RuleIndex":
        return RuleIndex(self.version, [e for e in self.entries if e is not entry], self.terms)

    def _add(self, entries: Sequence[EncodedRule]) -> None:
        new = dict(enumerate(entries, len(self.entries)))
        self.entries = [*self.entries, *entries]
        self.rules = [*self.rules, *(entry.rule for entry in entries)]
        acting = {number: entry.rule for number, entry in new.items() if entry.acts}
        self.exact = self.exact.extended({n: entry.rule.parsed for n, entry in new.items()})
        self.exact_acting = self.exact_acting.extended({n: r.parsed for n, r in acting.items()})
        self.by_wording = listed(self.by_wording, ((r.parsed.wording, r) for r in acting.values()))
        self.symmetric = self.symmetric | {
            one.rule.relation for one in entries if one.rule.symmetric
        }
        asserting = {n: one for n, one in new.items() if one.rule.relation != NO_RELATION}
        relations = [(entry.rule.relation, number) for number, entry in asserting.items()]
        self.by_relation = listed(self.by_relation, relations)
        changed = {name for name, _ in relations}
        self._vectors = {
            name: own for name, own in self._vectors.copy().items() if name not in changed
        }
        self.soft = self.soft.extended(
            (Group.of(entry.rule, entry.denying), entry.vector)
            for number, entry in asserting.items()
            if self.matches_softly(number)
        )

    def vectors(self, relation: str) -> Floats:
        """Of its rules, in the order of `by_relation`."""
        if relation not in self._vectors:
            own = [self.entries[number].vector for number in self.by_relation[relation]]
            self._vectors[relation] = np.array(own)
        return self._vectors[relation]

    def matches_softly(self, number: int) -> bool:
        return self.entries[number].from_user and self.rules[number].match == "soft"
