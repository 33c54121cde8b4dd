"""The options of a training run. They stand here so that the command line needs no torch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal

from relground.model.bundle import Precision
from relground.schema import NewRule

DualReMethod = Literal["pointwise", "pairwise", "ensemble", "self-training", "labels-only"]
Prior = Literal["predicted", "labelled"]


class NeroLoss(StrEnum):
    MATCHED = auto()
    RULES = auto()
    CLUSTERING = auto()
    UNMATCHED = auto()


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """docs/training.md describes each."""

    corpus: Path
    out: Path
    rules: Path | None = None
    stored_rules: Sequence[NewRule] = ()  # These count where `rules` is None.
    dev: Path | None = None
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    seed: int = 0
    encoder: str | None = None
    vectors: Path | None = None
    mask_entities: bool = False
    steps: int | None = None
    precision: Precision | None = None


@dataclass(frozen=True, kw_only=True)
class NeroOptions(RunOptions):
    without: Collection[NeroLoss] = ()


@dataclass(frozen=True, kw_only=True)
class DualReOptions(RunOptions):
    labeled: Path
    method: DualReMethod = "pointwise"
    prior: Prior = "predicted"
    equal_weights: bool = False
    promoted: Path | None = None


@dataclass(frozen=True, kw_only=True)
class DistillOptions:
    corpus: Path
    out: Path
    model: Path | None = None
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    layers: int = 2
    width: int | None = None
    seed: int = 0
    steps: int | None = None
    precision: Precision | None = None
