"""Soft matching: how near a pair is to the rules of each relation."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from relground.rules.listing import listed
from relground.rules.rule import Rule

Floats = NDArray[np.float32]

ROWS_AT_A_TIME = 256
GROUPS_PER_SHELF = 32
_BLAS_LOCK = threading.Lock()


class Group(NamedTuple):
    """Rules that differ in wording only, and so can be pooled."""

    relation: str
    subject_type: str | None
    object_type: str | None
    denying: bool  # Their own words deny or doubt, as in "SUBJ may cause OBJ".

    @classmethod
    def of(cls, rule: Rule, denying: bool) -> "Group":
        return cls(rule.relation, rule.parsed.subject_type, rule.parsed.object_type, denying)


class _Shelf(NamedTuple):
    """The rules of some groups, one to a row, and the row at which each group starts."""

    matrix: Floats
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, groups: Sequence[Sequence[Floats]]) -> "_Shelf":
        # Each rule is drawn halfway to its group's mean, which is what the wordings have in common.
        blocks = [_unit(own + _unit(own.sum(axis=0))) for own in map(np.array, groups)]
        return cls(np.vstack(blocks), np.cumsum([0, *map(len, blocks[:-1])]))

    def nearest(self, vectors: Floats) -> Floats:
        return np.maximum.reduceat(self.matrix @ vectors.T, self.starts).T


class SoftIndex:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self._members: dict[Group, list[Floats]] = {}
        self._shelves: list[_Shelf] = []

    def extended(self, rules: Iterable[tuple[Group, Floats]]) -> "SoftIndex":
        """A new index that has these vectors too. Only the shelves that they join are made anew."""
        index = SoftIndex()
        index._members = listed(self._members, rules)
        index.groups, members = [*index._members], [*index._members.values()]
        before = [*self._members.values()]
        for number, at in enumerate(range(0, len(members), GROUPS_PER_SHELF)):
            own, old = members[at : at + GROUPS_PER_SHELF], before[at : at + GROUPS_PER_SHELF]
            unchanged = [*map(len, own)] == [*map(len, old)]
            index._shelves.append(self._shelves[number] if unchanged else _Shelf.of(own))
        return index

    def similarities(self, vectors: Floats) -> Floats:
        """[pairs, groups]: the cosine of each group's nearest rule.

        With thousands of rules, reading their matrix costs more than using it, so give many pairs.
        """
        chunks = (
            vectors[at : at + ROWS_AT_A_TIME] for at in range(0, len(vectors), ROWS_AT_A_TIME)
        )
        with _one_blas_thread():
            nearest = [np.hstack([own.nearest(chunk) for own in self._shelves]) for chunk in chunks]
        return np.vstack(nearest)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's further threads spin after each product, on the cores that the model needs."""
    with _BLAS_LOCK, _blas().limit(limits=1):  # The setting is the process's, so one at a time.
        yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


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
