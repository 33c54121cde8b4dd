"""One version of all rules and term lists, ready for matching. It never changes once built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from relground.rules.exact import ExactIndex
from relground.rules.rule import Rule
from relground.rules.soft import Floats, SoftIndex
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
    def denying(self) -> bool:
        return bool(self.encoding[-1] > 0.5)


class RuleIndex:
    def __init__(
        self, version: int, entries: Sequence[EncodedRule], terms: Mapping[str, Sequence[str]]
    ) -> None:
        self.version = version
        self.term_lists = terms
        self.terms = TermIndex(terms)
        # Acting rules come first, so that both exact indexes number them alike.
        self.entries = sorted(entries, key=lambda entry: not entry.acts)
        self.rules = [entry.rule for entry in self.entries]
        encodings = [entry.encoding[:-1] for entry in self.entries]
        self.vectors: Floats = np.array(encodings, np.float32, ndmin=2)
        patterns = [rule.parsed for rule in self.rules]
        self.acting = sum(entry.acts for entry in entries)
        self.exact_acting = ExactIndex(patterns[: self.acting])
        self.exact = ExactIndex(patterns)

        self.by_relation: dict[str, list[int]] = {}
        for number, rule in enumerate(self.rules):
            if rule.relation != NO_RELATION:
                self.by_relation.setdefault(rule.relation, []).append(number)
        self.symmetric = {rule.relation for rule in self.rules if rule.symmetric}
        soft = [n for own in self.by_relation.values() for n in own if self.matches_softly(n)]
        self.soft = SoftIndex(
            [self.rules[n] for n in soft],
            self.vectors[soft],
            [self.entries[n].denying for n in soft],
        )

    def matches_softly(self, number: int) -> bool:
        return self.entries[number].from_user and self.rules[number].match == "soft"
