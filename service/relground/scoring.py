"""One scale for all three sources of an answer: classifier, soft matches and exact matches."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, pairwise, starmap
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from relground import limits
from relground.errors import InvalidInput, excerpt
from relground.model.bundle import Manifest
from relground.model.graphs import Reading, sigmoid
from relground.model.pieces import Ints
from relground.passages import Passage
from relground.rules.exact import ExactIndex
from relground.rules.index import RuleIndex
from relground.rules.soft import features, reversed_rows
from relground.schema import NO_RELATION
from relground.text.types import Typing

Mask = NDArray[np.bool_]
Part = Literal["rules", "matcher", "classifier"]

# Scores of a relation that the types rule out are scaled by this: no threshold above 0 takes
# them, yet a forced choice still has an order to go by.
RULED_OUT = 1e-30
SUPPRESSED = -1.0
ALMOST_SURE = 0.9999  # Only an exact match scores 1.


@dataclass
class Scores:
    """[pairs, relations] for one passage."""

    values: NDArray[np.float64]
    from_rule: Mask
    # The acting rules that match exactly, by pair and relation.
    exact: dict[tuple[int, int], list[int]] = field(default_factory=dict)
    suppressor: dict[int, int] = field(default_factory=dict)


class Scorer:
    """Scores pairs for every relation, under one version of the rules.

    With `only`, one part answers alone. Exact rules and the matcher then have the bundle's too.
    """

    def __init__(
        self,
        manifest: Manifest,
        index: RuleIndex,
        only: Part | None = None,
        classifying: bool = True,
    ) -> None:
        self.given = index
        if only:
            acts, softly = only == "rules", only == "matcher"
            entries = [replace(entry, acts=acts, from_user=softly) for entry in index.entries]
            index = RuleIndex(index.version, entries, index.terms)
        self.index = index
        self._classifying = classifying and only in (None, "classifier")
        self._calibration = manifest.calibration
        known, groups = manifest.relations, index.soft.groups
        self.names = list(dict.fromkeys([*(r.name for r in known), *index.by_relation]))
        self._columns = {name: column for column, name in enumerate(self.names)}
        symmetric = index.symmetric | {relation.name for relation in known if relation.symmetric}
        self.symmetric = np.array([name in symmetric for name in self.names])
        # Some relations are doubts themselves, such as "plans to acquire".
        self._affirming = np.array([not _mostly_denying(index, r.name) for r in known])
        self._affirming_groups = np.array([not group.denying for group in groups])
        columns = np.array([self._columns[group.relation] for group in groups], np.intp)
        self._by_column = columns.argsort(kind="stable")
        self._soft_columns, self._soft_starts = np.unique(
            columns[self._by_column], return_index=True
        )

        @lru_cache(maxsize=1024)
        def suits(typing: Typing) -> Mask:
            return np.array(
                [[*map(typing.suits, (r.subject_types, r.object_types))] for r in known]
            )

        kinds: dict[str | None, int] = {}
        asked = ((group.subject_type, group.object_type) for group in groups)
        slots = np.array([[kinds.setdefault(kind, len(kinds)) for kind in own] for own in asked])

        @lru_cache(maxsize=1024)
        def admits(typing: Typing) -> Mask:
            admitted: Mask = np.array([*map(typing.admits, kinds)], bool)[slots]
            return admitted

        self._suits, self._admits = suits, admits

    def columns(self, relations: Sequence[str] | None) -> Ints:
        if not relations:
            return np.arange(len(self.names))
        for number, name in enumerate(relations):
            if name not in self._columns:
                close = difflib.get_close_matches(name, self.names, 1)
                remedy = f"did you mean {close[0]!r}?" if close else "post a rule for it first"
                message = f"there is no relation {excerpt(name)}; {remedy}"
                raise InvalidInput(message, f"relations[{number}]")
        return np.unique([self._columns[name] for name in relations])

    def score(self, read: Sequence[tuple[Passage, Reading]]) -> list[Scores]:
        """Passages go together, since an array operation costs far more than its few rows do."""
        sizes = [len(passage.pairs) for passage, _ in read]
        most = max(sizes) * max(len(self.names), len(self.index.soft.groups))
        what, remedy = "scores (a sentence's pairs times all relations)", "split the sentence"
        limits.refuse_past(limits.SCORES_PER_WINDOW, most, what, remedy)
        values, from_rule = self._from_model(read, sizes)
        parts = starmap(slice, pairwise(accumulate(sizes, initial=0)))
        scores = [Scores(values[part], from_rule[part]) for part in parts]
        if self.index.exact_acting:
            for (passage, reading), own in zip(read, scores, strict=True):
                self._apply_exact(passage, reading, own)
        return scores

    def _from_model(
        self, read: Sequence[tuple[Passage, Reading]], sizes: Sequence[int]
    ) -> tuple[NDArray[np.float64], Mask]:
        """The classifier's and the soft matches' part of `Scores`, for all pairs in order."""
        passages, readings = zip(*read, strict=True)
        typings = [argument.typing for passage in passages for argument in passage.arguments]
        firsts = np.cumsum([0, *(len(passage.arguments) for passage in passages[:-1])])
        pairs = np.array([pair for passage in passages for pair in passage.pairs])
        subjects, objects = pairs.T + firsts.repeat(sizes)
        link, doubt = np.concatenate([reading.stance for reading in readings]).T
        denial = sigmoid(doubt)[:, None].astype(np.float64)

        def gated(odds: Any, affirming: Mask, types: Callable[[Typing], Mask]) -> Any:
            chance = np.minimum(
                sigmoid(odds.astype(np.float64)) * (1 - denial * affirming), ALMOST_SURE
            )
            allowed = np.array([*map(types, typings)])
            if not allowed.all():
                chance[~(allowed[subjects, :, 0] & allowed[objects, :, 1])] *= RULED_OUT
            return chance

        shape = len(subjects), len(self.names)
        values, from_rule = np.zeros(shape), np.zeros(shape, bool)
        scale, bias = self._calibration.classifier
        known = len(self._affirming) if self._classifying else 0
        if known:
            odds: Any = scale * np.concatenate([reading.odds for reading in readings]) + bias
            values[:, :known] = gated(odds, self._affirming, self._suits)
        from_rule[:, known:] = True
        if self.index.soft.groups:
            *weights, bias = self._calibration.matcher
            vectors = np.concatenate([reading.vectors for reading in readings])
            terms = features(self.index.soft.similarities(vectors), link)
            odds = sum(weight * term for weight, term in zip(weights, terms, strict=True)) + bias
            by_group = gated(odds, self._affirming_groups, self._admits)
            soft = np.zeros(shape)
            soft[:, self._soft_columns] = np.maximum.reduceat(
                by_group.take(self._by_column, axis=1), self._soft_starts, axis=1
            )
            from_rule |= soft > values
            np.maximum(soft, values, out=values)
        if self.symmetric.any():
            better = self.symmetric & (reversed_rows(values) > values)
            values = np.where(better, reversed_rows(values), values)
            from_rule = np.where(better, reversed_rows(from_rule), from_rule)
        return values, from_rule

    def _apply_exact(self, passage: Passage, reading: Reading, scores: Scores) -> None:
        removed = np.zeros(scores.values.shape, bool)
        for row in range(len(passage.pairs)):
            for number in self.exact_matches(self.index.exact_acting, passage, reading, row):
                rule = self.index.rules[number]
                if rule.relation == NO_RELATION:
                    named = [self._columns[n] for n in rule.suppresses if n in self._columns]
                    removed[row, named if rule.suppresses else slice(None)] = True
                    scores.suppressor.setdefault(row, number)
                    continue
                column = self._columns[rule.relation]
                for own in (row, row ^ 1) if self.symmetric[column] else (row,):
                    scores.exact.setdefault((own, column), []).append(number)
                    scores.values[own, column], scores.from_rule[own, column] = 1.0, True
        if scores.suppressor:
            scores.values[removed | (reversed_rows(removed) & self.symmetric)] = SUPPRESSED

    def exact_matches(
        self, among: ExactIndex, passage: Passage, reading: Reading, row: int
    ) -> list[int]:
        """Rules whose words match, whose types are confirmed and whose claim is not denied."""
        subject, object_ = (passage.arguments[index] for index in passage.pairs[row])
        found = []
        for number in among.matches(passage.keys, passage.local(subject), passage.local(object_)):
            entry = self.index.entries[number]
            pattern = entry.rule.parsed
            denied = reading.stance[row, 1] > 0 and entry.rule.relation != NO_RELATION
            if (
                subject.typing.confirms(pattern.subject_type)
                and object_.typing.confirms(pattern.object_type)
                and (entry.denying or not denied)
            ):
                found.append(number)
        return found


def _mostly_denying(index: RuleIndex, relation: str) -> bool:
    """Of the bundle's own rules only, so that a posted rule cannot change the classifier."""
    entries = (index.entries[number] for number in index.by_relation.get(relation, ()))
    denying = [entry.denying for entry in entries if not entry.from_user]
    return 2 * sum(denying) > len(denying)
