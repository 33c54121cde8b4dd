"""A training sentence with what is known about its entities and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import accumulate, product

from relground.text.words import Span, split_words


class Truth(Enum):
    STATED = "stated"
    UNSURE = "unsure"
    DENIED = "denied"


Pair = tuple[int, int]


@dataclass
class Sentence:
    """Spans count words. A label that `facts` does not list for one of its pairs is false there."""

    words: list[str]
    mentions: list[Span]
    facts: dict[Pair, dict[str, Truth]] = field(default_factory=dict)
    # Pairs about which only this is known: they do not state these labels.
    wrong: dict[Pair, frozenset[str]] = field(default_factory=dict)
    # The tagger's targets, or None where they are unknown.
    entities: dict[Span, str] | None = None

    def mention(self, span: Span) -> int:
        """The index of the mention at this span, which is added if new."""
        if span not in self.mentions:
            self.mentions.append(span)
        return self.mentions.index(span)

    def labels(self, pair: Pair, truth: Truth) -> frozenset[str]:
        return frozenset(name for name, own in self.facts.get(pair, {}).items() if own is truth)

    def rewritten(self, replacements: dict[Span, list[str]]) -> "Sentence":
        """Replace the words of disjoint spans. Spans that reach into one grow to cover it."""
        words: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        by_start = {span.start: (span, new) for span, new in replacements.items()}
        at = 0
        while at < len(self.words):
            span, new = by_start.get(at, (Span(at, at + 1), self.words[at : at + 1]))
            starts += [len(words)] * (span.end - at)
            words += new
            ends += [len(words)] * (span.end - at)
            at = span.end

        def moved(span: Span) -> Span:
            return Span(starts[span.start], ends[span.end - 1])

        entities = self.entities and {moved(span): kind for span, kind in self.entities.items()}
        return replace(self, words=words, mentions=[*map(moved, self.mentions)], entities=entities)

    def without_stop(self) -> list[str]:
        """The words, less a full stop at the end that is no part of a name."""
        named = any(
            span.end == len(self.words) for span in [*self.mentions, *(self.entities or ())]
        )
        return self.words if named or self.words[-1] != "." else self.words[:-1] or self.words

    def joined(self, link: Sequence[str], other: "Sentence") -> "Sentence":
        """Two clauses in one sentence. No mention of one is related to a mention of the other."""
        head = [*self.without_stop(), *link]
        tail = list(other.words)
        if all(span.start for span in other.mentions) and link[-1] != ".":
            tail[0] = tail[0].lower()
        count = len(self.mentions)
        mentions = [*self.mentions, *(span.shifted(len(head)) for span in other.mentions)]
        both = Sentence(head + tail, mentions, dict(self.facts), dict(self.wrong))
        both.facts |= {(s + count, o + count): own for (s, o), own in other.facts.items()}
        both.wrong |= {(s + count, o + count): own for (s, o), own in other.wrong.items()}
        for a, b in product(range(count), range(count, len(mentions))):
            both.facts[a, b], both.facts[b, a] = {}, {}
        if self.entities is not None and other.entities is not None:
            moved = {span.shifted(len(head)): kind for span, kind in other.entities.items()}
            both.entities = self.entities | moved
        return both


def resplit(tokens: Sequence[str]) -> tuple[list[str], list[int]]:
    """A data set's tokens as our words, and the word at which each token (and the end) starts."""
    parts = [split_words(token) for token in tokens]
    return [word for part in parts for word in part], [0, *accumulate(map(len, parts))]
