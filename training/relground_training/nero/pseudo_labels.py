"""Grounding rules on a corpus: labels for the pairs that they do not match, and for those they do.

Evidence is [pairs, relations], on the scale of log-probabilities.
"""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from relground.errors import InvalidInput
from relground.scoring import RULED_OUT
from relground_training import probe
from relground_training.classes import bias_towards, evened, smoothed
from relground_training.lessons import Lessons

# Weights in the evidence: of the starting model's log-score, a rule's similarity, and a match.
START, NEAREST, MATCH = 0.3, 4.0, 2.0
SPREADS = (0.65, 0.8, 0.95, 1.0)  # The share of related pairs that each refit of the probe trusts.
ANCHOR = 0.3  # The share of the probe's first fit in each later one, which would otherwise drift.
MOST_TRUSTED = 0.85
SHARPNESS = 1.2  # Multiplies the evidence that a taught distribution is made of.
# The starting model scores under this where a sentence denies a link, or states none.
UNLIKELY = 0.08
BALANCE = 0.8  # 0 leaves the share of each relation as it is; 1 makes them equal.
RULE_WEIGHT, LABEL_WEIGHT, RARE_CLASSES = 3.0, 3.0, 0.35


class PseudoLabels(NamedTuple):
    labels: Tensor
    confidence: Tensor
    weights: Tensor  # 0 for a pair that is not sure enough to train on.
    chances: Tensor  # [pairs, classes]


class Grounding:
    """`losses` are those in use: what a switched-off loss teaches is not used here either."""

    def __init__(self, lessons: Lessons, losses: Container[str]) -> None:
        self._lessons, self._losses = lessons, losses
        network, corpus = lessons.network, lessons.task.corpus
        self._none = len(lessons.reverses)
        matches = [pair.matched if "matched" in losses else None for pair in corpus]
        self.matched = network.tensor([-1 if own is None else own for own in matches])
        scores = torch.from_numpy(np.array([pair.scores for pair in corpus])).to(network.device)
        self._ruled_out = scores <= RULED_OUT  # By types, or by a suppressing rule.
        self._start = scores.float().clamp(min=1e-4)
        self._possible = ~self._ruled_out.all(1)
        if not self._possible.any():
            remedy = "see what they match with `relground rules check`"
            raise InvalidInput(f"no pair of the corpus has the rules' types; {remedy}", "--rules")
        self._unlikely = self._start.amax(1) < UNLIKELY
        # This and all other shares are of the pairs that a relation is possible for.
        self.related = related_share(self._start.amax(1)[self._possible])
        # Weighted by the root of its count, "SUBJ of OBJ" cannot drown the telling wordings.
        counts = Counter(pair.pattern for pair in corpus if pair.pattern)
        self._weights = network.tensor([counts[pair.pattern or ""] or 1 for pair in corpus]) ** -0.5
        # Serving rules the same pairs out, so the network has little need to learn them.
        easy = ~self._possible & (self.matched != self._none)
        self._weights[easy] *= 0.1 * min(1, float(self._possible.sum() / easy.sum()))
        # A relation and its reverse are balanced as one: a corpus may have one order only.
        own = torch.arange(self._none, device=network.device)
        self._families = functional.one_hot(
            own.minimum(lessons.reverses).unique(return_inverse=True)[1]
        ).float()

    def spread(self, views: Sequence[probe.View]) -> Tensor:
        """Evidence from a probe that starts on the rules, and is refitted to its surest guesses.

        `views` have rows for the corpus, then the rules, then the labelled pairs.
        """
        lessons, tensor = self._lessons, self._lessons.network.tensor
        task, count = lessons.task, len(self.matched)
        fixed = torch.cat([lessons.rule_labels, tensor([pair.label for pair in task.labelled])])
        fixed_weights = torch.full_like(fixed, LABEL_WEIGHT, dtype=torch.float)
        fixed_weights[: len(task.rules)] = RULE_WEIGHT * ("rules" in self._losses)
        best = self._start.amax(1)
        unrelated = self._unlikely | (best <= self._quantile(best, 0.6 * self._unrelated))
        unrelated &= self.matched < 0
        labels = self.matched.masked_fill(unrelated, self._none)
        guessed, trust = labels.clamp(min=0), (labels >= 0) * self._weights
        prior, first = self._prior(), None
        for share in (*SPREADS, 0) if "unmatched" in self._losses else (0,):
            labels = torch.cat([guessed, fixed])
            weights = evened(torch.cat([trust, fixed_weights]), labels, RARE_CLASSES)
            scores = probe.held_out_scores(views, labels, weights, lessons.reverses)[:count, :-1]
            # So that a pair's best relation stands as far out, however many there are.
            scores *= (self._none / 4) ** 0.5 / scores.std(correction=0).clamp(min=1e-6)
            first = scores if first is None else first
            evidence = torch.lerp(scores, first, ANCHOR) + prior
            guessed, _, trust, _ = self.label(evidence, share)
        return evidence

    def _prior(self) -> Tensor:
        lessons = self._lessons
        matches = functional.one_hot(self.matched + 1, self._none + 2)[:, 1:-1]
        # The starting model sees entities and context, which the paper's matcher must not.
        if lessons.network.masked or lessons.network.head.word_matcher:
            nearest = lessons.nearest_rules(lessons.guess(lessons.task.corpus).vectors)
            return NEAREST * nearest + MATCH * matches
        return START * self._start.log() + MATCH * matches

    @property
    def _unrelated(self) -> float:
        """The share of pairs that surely have no relation: nearly all, or few if most have one."""
        return 0.95 * (1 - self.related) ** 2

    def label(self, evidence: Tensor, share: float) -> PseudoLabels:
        """Trust the surest pairs of each relation, and call those with least evidence unrelated.

        `share` is of the pairs that are estimated to have a relation.
        """
        evidence = evidence - 20 * self._ruled_out
        top = evidence.amax(1)
        likely = top >= self._quantile(top, 1 - 1.5 * self.related)
        evidence = evidence + balancing_bias(evidence[likely], self._families)
        top, labels = evidence.max(1)
        relatedness = (top - self._quantile(top, 1 - self.related) + 2).sigmoid()
        confidence = evidence.softmax(1).amax(1) * relatedness
        trusted = torch.zeros_like(self._unlikely)
        for label in labels.unique():
            own = ((labels == label) & ~self._unlikely).nonzero()[:, 0]
            surest = own[confidence[own].argsort(descending=True, stable=True)]
            trusted[surest[: round(min(MOST_TRUSTED, share * self.related) * len(own))]] = True
        unrelated = (top <= self._quantile(top, self._unrelated)) & ~trusted & (self.matched < 0)
        unrelated |= self._unlikely | (self.matched == self._none)
        labels = labels.masked_fill(unrelated, self._none)
        chances = functional.pad((SHARPNESS * evidence).softmax(1), (0, 1))
        return PseudoLabels(
            labels,
            confidence.masked_fill(unrelated, 0.8),
            (trusted | unrelated) * self._weights,
            torch.where(unrelated[:, None], smoothed(labels, self._none), chances),
        )

    def _quantile(self, values: Tensor, share: float) -> Tensor:
        return values[self._possible].quantile(max(0, share))


def related_share(best_scores: Tensor) -> float:
    """How much of a corpus has one of the relations, from the starting model's scores.

    Their mean errs towards a half, since it scores relations that it was never taught.
    """
    return float(
        (1.7 * best_scores.mean().logit(1e-3)).sigmoid().maximum((best_scores == 1).float().mean())
    )


def balancing_bias(evidence: Tensor, families: Tensor) -> Tensor:
    """For each relation, what evens out the families' shares. `families` is one-hot.

    Rules cover some relations far better than others, and unchecked those would take every pair.
    """
    wanted = (evidence.softmax(1).mean(0) @ families) ** (1 - BALANCE)
    return bias_towards(wanted / wanted.sum(), evidence, families)
