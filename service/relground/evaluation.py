"""Scoring an `Extractor` on labelled pairs. A correct "no relation" earns nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relground.extractor import Extractor
from relground.formats.record import LabelledInstance
from relground.results import Decision
from relground.schema import NO_RELATION


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float
    support: int

    @classmethod
    def of(cls, right: int, claimed: int, support: int) -> "Score":
        f1 = 2 * right / (claimed + support) if right else 0.0
        return cls(right / (claimed or 1), right / (support or 1), f1, support)


@dataclass(frozen=True)
class Evaluation(Score):
    """The inherited figures are micro-averaged."""

    macro_f1: float
    pairs: int
    relations: dict[str, Score]


def decide(
    extractor: Extractor, pairs: Sequence[LabelledInstance], **options: Any
) -> list[Decision]:
    return extractor.classify([pair.unlabelled() for pair in pairs], **options).results


def evaluate(extractor: Extractor, pairs: Sequence[LabelledInstance], **options: Any) -> Evaluation:
    """`options` are those of `Extractor.classify`."""
    answers = [decision.relation for decision in decide(extractor, pairs, **options)]
    return score([pair.relation for pair in pairs], answers)


def score(gold: Sequence[str | None], answers: Sequence[str | None]) -> Evaluation:
    support = Counter(name for name in gold if name and name != NO_RELATION)
    claimed = Counter(name for name in answers if name)
    right = Counter(a for g, a in zip(gold, answers, strict=True) if a and a == g)
    names = sorted(support | claimed)
    relations = {name: Score.of(right[name], claimed[name], support[name]) for name in names}
    macro = sum(relations[name].f1 for name in support) / (len(support) or 1)
    micro = Score.of(right.total(), claimed.total(), support.total())
    return Evaluation(**vars(micro), macro_f1=macro, pairs=len(gold), relations=relations)
