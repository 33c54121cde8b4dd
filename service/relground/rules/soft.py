"""Soft matching: how near a pair is to the rules of each relation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relground.rules.rule import Rule

Floats = NDArray[np.float32]


class Group(NamedTuple):
    """Rules that differ in wording only, and so can be pooled."""

    relation: str
    subject_type: str | None
    object_type: str | None
    denying: bool  # Their own words deny or doubt, as in "SUBJ may cause OBJ".


class SoftIndex:
    def __init__(self, rules: Sequence[Rule], vectors: Floats, denying: Sequence[bool]) -> None:
        members: dict[Group, list[int]] = {}
        for number, (rule, denies) in enumerate(zip(rules, denying, strict=True)):
            types = rule.parsed.subject_type, rule.parsed.object_type
            members.setdefault(Group(rule.relation, *types, denies), []).append(number)
        self.groups = list(members)
        # Each rule is drawn halfway to its group's mean, which is what the wordings have in common.
        blocks = [_unit(vectors[own] + _unit(vectors[own].sum(axis=0))) for own in members.values()]
        self._matrix = np.vstack([vectors[:0], *blocks]).T.copy()
        self._starts = np.cumsum([0, *map(len, blocks)])[:-1]

    def similarities(self, vectors: Floats) -> Floats:
        """[pairs, groups]: the cosine of each pair and the group's nearest rule."""
        nearest: Floats = np.maximum.reduceat(vectors @ self._matrix, self._starts, axis=1)
        return nearest


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)
    return unit


def features(similarities: Floats, link: Floats) -> tuple[Floats, Floats, Floats]:
    """What a soft match's score is made from. Rows `2n` and `2n + 1` are one pair's two orders.

    They are the similarity, the log-odds that the sentence links the pair at all, and how much
    better the rules fit the pair the other way round.
    """
    backwards = np.maximum(reversed_rows(similarities) - similarities, 0)
    return similarities, link[:, None], backwards


def reversed_rows(by_pair: NDArray[Any]) -> NDArray[Any]:
    return by_pair.take(np.arange(len(by_pair)) ^ 1, axis=0)
