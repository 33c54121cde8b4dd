"""From a passage's scores to answers, each with the rule that explains it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from relground.model.graphs import Reading
from relground.model.pieces import Ints
from relground.passages import Passage, Reader
from relground.results import (
    Candidate,
    Decision,
    Entity,
    Explanation,
    Offsets,
    RuleMatch,
    Triple,
    WordWeight,
)
from relground.rules.soft import ROWS_AT_A_TIME
from relground.scoring import Scorer, Scores
from relground.text.mentions import Argument

RUNNERS_UP = 3
DIGITS = 4


def entity(passage: Passage, argument: Argument) -> Entity:
    start, end = argument.characters
    return Entity(passage.words.text[start:end], start, end, argument.typing.name)


class Verdicts:
    """The answers for the pairs of one passage, among the relations in `columns`."""

    def __init__(
        self,
        scorer: Scorer,
        passage: Passage,
        reading: Reading,
        scores: Scores,
        columns: Ints,
        explain: bool,
    ) -> None:
        self._scorer, self._index = scorer, scorer.index
        self.passage, self.reading = passage, reading
        self._columns, self._explain = columns, explain
        self._scores = scores
        self.values = scores.values.take(columns, axis=1)

    @property
    def names(self) -> list[str]:
        """The relation of each column of `values`."""
        return [self._scorer.names[column] for column in self._columns]

    @property
    def sentence(self) -> Offsets:
        return Offsets(*self.passage.words.characters(self.passage.sentence))

    @property
    def suppressors(self) -> dict[int, int]:
        """For each row that one matches, the number of a suppressing rule."""
        return self._scores.suppressor

    def suppressor(self, row: int) -> RuleMatch | None:
        if (number := self.suppressors.get(row)) is None:
            return None
        return self._match(number, self._similarity(row, number), True)

    def word_weights(self, row: int) -> list[WordWeight]:
        words = self.passage.words
        weights = zip(range(*self.passage.span), self.reading.weights[row].tolist(), strict=True)
        return [
            WordWeight(words.forms[at], words.starts[at], words.ends[at], round(weight, DIGITS))
            for at, weight in weights
        ]

    def triples(self, threshold: float) -> Iterator[Triple]:
        """Every relation that reaches the threshold; a symmetric one in the order of the text."""
        passage = self.passage
        found = self.values >= threshold
        found[1::2] &= ~self._scorer.symmetric[self._columns]
        sentence = self.sentence
        for row, at in np.argwhere(found).tolist():
            subject, object_ = (entity(passage, passage.arguments[n]) for n in passage.pairs[row])
            one = self.candidate(row, int(self._columns[at]))
            why = self._explanation(row, one.rule)
            yield Triple(
                subject, one.relation, object_, one.score, one.source, one.rule, sentence, why
            )

    def best(self, row: int, threshold: float, top_k: int | None) -> Decision:
        values = self.values[row]
        wanted = (top_k or 1) + len(self._scores.exact)
        order = (-values).argsort(kind="stable")[:wanted] if wanted > 1 else [values.argmax()]
        ranked = [int(self._columns[at]) for at in order if values[at] >= 0]
        if self._scores.exact:
            ranked.sort(key=lambda column: self._precedence(row, column), reverse=True)
        candidates = [self.candidate(row, column) for column in ranked[:top_k]] if top_k else None
        if ranked and self._scores.values[row, ranked[0]] >= threshold:
            one = candidates[0] if candidates else self.candidate(row, ranked[0])
            why = self._explanation(row, one.rule)
            return Decision(one.relation, one.score, one.source, one.rule, candidates, why)
        rule = self.suppressor(row) or (None if ranked else self.suppressor(row ^ 1))
        if rule and values.min() < 0:
            return Decision(None, 0.0, "rule", rule, candidates, self._explanation(row, rule))
        return Decision(None, 0.0, None, None, candidates, self._explanation(row, None))

    def _precedence(self, row: int, column: int) -> tuple[float, ...]:
        matched = self._scores.exact.get((row, column))
        return max(self._strength(row, number) for number in matched) if matched else ()

    def _strength(self, row: int, number: int) -> tuple[float, ...]:
        """Between exact matches: more confirmed types, more literal words, then similarity."""
        entry = self._index.entries[number]
        pattern = entry.rule.parsed
        types = (pattern.subject_type is not None) + (pattern.object_type is not None)
        return types, pattern.literal_words, self._similarity(row, number), entry.from_user

    def _similarity(self, row: int, number: int) -> float:
        return float(self.reading.vectors[row] @ self._index.entries[number].vector)

    def candidate(self, row: int, column: int) -> Candidate:
        from_rule = self._scores.from_rule[row, column]
        return Candidate(
            self._scorer.names[column],
            round(float(self._scores.values[row, column]), DIGITS),
            "rule" if from_rule else "classifier",
            self._nearest(row, column, from_rule),
        )

    def _nearest(self, row: int, column: int, from_rule: bool) -> RuleMatch | None:
        """The relation's rule that matches exactly, or else its nearest whose types fit."""
        index, name = self._index, self._scorer.names[column]
        rows = [row, row ^ 1] if self._scorer.symmetric[column] else [row]
        if from_rule:
            exact = self._scores.exact.get((row, column), [])
        else:
            exact = [n for own in rows for n in self._exact(own) if index.rules[n].relation == name]
        if exact:
            number = max(exact, key=lambda number: self._strength(row, number))
            return self._match(number, max(self._similarity(own, number) for own in rows), True)
        numbers = index.by_relation.get(name)
        if not numbers:
            return None
        similarities = self.reading.vectors[rows] @ index.vectors(name).T
        order = (-similarities).argsort(axis=None, kind="stable").tolist()
        usable = (
            (way, at)
            for way, at in (divmod(place, len(numbers)) for place in order)
            if self._admits(rows[way], numbers[at])
            and (index.matches_softly(numbers[at]) or not from_rule)
        )
        way, at = next(usable, divmod(order[0], len(numbers)))
        return self._match(numbers[at], float(similarities[way, at]), False)

    def _exact(self, row: int) -> list[int]:
        return self._scorer.exact_matches(self._index.exact, self.passage, self.reading, row)

    def _admits(self, row: int, number: int) -> bool:
        subject, object_ = (self.passage.arguments[n].typing for n in self.passage.pairs[row])
        pattern = self._index.rules[number].parsed
        return subject.admits(pattern.subject_type) and object_.admits(pattern.object_type)

    def _match(self, number: int, similarity: float, exact: bool) -> RuleMatch:
        rule = self._index.rules[number]
        return RuleMatch(rule.id, rule.relation, rule.pattern, round(similarity, DIGITS), exact)

    def _explanation(self, row: int, chosen: RuleMatch | None) -> Explanation | None:
        if not self._explain:
            return None
        index = self._index
        allowed = [name for name in self.names if name in index.by_relation]
        numbers = [number for name in allowed for number in index.by_relation[name]]
        vector, exact = self.reading.vectors[row], self._exact(row)
        similarities = np.concatenate([[], *(index.vectors(name) @ vector for name in allowed)])
        others = (
            self._match(numbers[at], float(similarities[at]), numbers[at] in exact)
            for at in np.argsort(-similarities, kind="stable").tolist()
            if index.rules[numbers[at]].id != (chosen and chosen.id)
            and self._admits(row, numbers[at])
        )
        return Explanation(self.word_weights(row), list(islice(others, RUNNERS_UP)))


@dataclass(frozen=True)
class Occurrence:
    """One ordered pair: row `row` of a passage that has been read."""

    verdicts: Verdicts
    row: int
    number: int | None  # Of its instance. A pair found in text has none, and comes in both orders.

    @property
    def passage(self) -> Passage:
        return self.verdicts.passage

    @property
    def reading(self) -> Reading:
        return self.verdicts.reading

    @cached_property
    def arguments(self) -> list[Argument]:
        return [self.passage.arguments[end] for end in self.passage.pairs[self.row]]

    def marked(self) -> str:
        """The passage's text on one line, with the two mentions in brackets."""
        words = self.passage.words
        start, end = words.characters(self.passage.span)
        (a, b), (c, d) = sorted(argument.characters for argument in self.arguments)
        text = words.text
        return " ".join(
            f"{text[start:a]}[{text[a:b]}]{text[b:c]}[{text[c:d]}]{text[d:end]}".split()
        )


def judged(
    scorer: Scorer, passage: Passage, reading: Reading, columns: Ints | None = None
) -> Verdicts:
    """Of a passage that has been read already."""
    (scores,) = scorer.score([(passage, reading)])
    columns = scorer.columns(None) if columns is None else columns
    return Verdicts(scorer, passage, reading, scores, columns, False)


def judge(
    reader: Reader, scorer: Scorer, passages: Sequence[Passage], columns: Ints, explain: bool
) -> Iterator[tuple[int, Verdicts]]:
    """Read passages, and give the index and verdicts of each that has pairs, in no set order."""
    readings = reader.read(passages)
    while group := _some(readings):
        scored = scorer.score([(passages[at], reading) for at, reading in group])
        for (at, reading), scores in zip(group, scored, strict=True):
            yield at, Verdicts(scorer, passages[at], reading, scores, columns, explain)


def _some(readings: Iterator[tuple[int, Reading]]) -> list[tuple[int, Reading]]:
    """The next few, until they have enough pairs to score together."""
    group, rows = [], 0
    while rows < ROWS_AT_A_TIME // 2 and (found := next(readings, None)):
        group.append(found)
        rows += len(found[1].vectors)
    return group
