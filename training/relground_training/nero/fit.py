"""NERO's training loop: the classifier and the matcher learn together from rules and a corpus."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor

from relground_training import probe, variations
from relground_training.classes import draw, evened, labelled_loss
from relground_training.course import shares_of
from relground_training.lessons import Lessons
from relground_training.loop import Optimiser
from relground_training.nero.losses import WEIGHTS, clustering_loss, unmatched_loss
from relground_training.nero.pseudo_labels import NEAREST, Grounding

ENCODER_RATE, HEAD_RATE = 3e-4, 1e-3
MATCHED, UNMATCHED, RULES = 8, 30, 10  # Sentences in one step.
BLUR, ANONYMITY = 0.1, 0.1
# Pseudo-labels are renewed once a round, and each round trusts this share of the related pairs.
SHARES = (0.95, 1.05, 1.1, 1.1)
RARE_CLASSES = 0.3


class Nero:
    def __init__(self, lessons: Lessons, steps: int, losses: Collection[str]) -> None:
        self._lessons, self._losses = lessons, losses
        network, corpus = lessons.network, lessons.task.corpus
        self._grounding = Grounding(lessons, losses)
        views = probe.views(network, [*(pair.item for pair in corpus), *lessons.rule_items])
        self._evidence = self._grounding.spread(views)
        self._optimiser = Optimiser(network.rates(ENCODER_RATE, HEAD_RATE), steps)
        self.rounds = shares_of(steps, len(SHARES))
        self.parts: dict[str, Any] = {"network": network, "optimiser": self._optimiser}

    def begin(self, number: int) -> None:
        lessons, evidence = self._lessons, self._evidence
        lessons.margins = variations.FAR if number == len(self.rounds) - 1 else variations.NEAR
        if number and "unmatched" in self._losses:
            guessed = lessons.guess(lessons.task.corpus)
            nearest = lessons.nearest_rules(guessed.vectors)
            evidence = (evidence + guessed.log_chances[:, :-1] + NEAREST / 2 * nearest) / 2
        self._guesses = self._grounding.label(evidence, SHARES[number])
        labels, _, weights, _ = self._guesses
        weights, matched = evened(weights, labels, RARE_CLASSES), self._grounding.matched
        # A match that the evidence overrules is taught as an unmatched pair is.
        self._matched_weights = weights * (labels == matched)
        self._unmatched_weights = weights * (labels != matched) * ("unmatched" in self._losses)

    def step(self) -> float:
        lessons, guesses = self._lessons, self._guesses
        matched = draw(self._matched_weights, MATCHED if "unmatched" in self._losses else UNMATCHED)
        unmatched = draw(self._unmatched_weights, UNMATCHED)
        sentences = (
            [lessons.varied(lessons.task.corpus[n], BLUR, ANONYMITY) for n in numbers]
            for numbers in (matched, unmatched)
        )
        rules, rule_items = lessons.rules(RULES)
        rule_labels = lessons.rule_labels[rules]
        (of_matched, of_unmatched, of_rules), upkeep = lessons.read(*sentences, rule_items)
        terms: dict[str, Tensor] = {
            "matched": labelled_loss(of_matched.log_chances, guesses.labels[matched]),
            "rules": labelled_loss(of_rules.log_chances, rule_labels),
            "clustering": clustering_loss(of_rules.vectors, rule_labels),
            "unmatched": unmatched_loss(
                of_unmatched.log_chances, guesses.chances[unmatched], guesses.confidence[unmatched]
            ),
        }
        loss = torch.stack(
            [upkeep, *(WEIGHTS[n] * terms[n] for n in terms if n in self._losses)]
        ).sum()
        self._optimiser.step(loss)
        return loss.item()
