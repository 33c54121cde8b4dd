"""NERO's training loop: the classifier and the matcher learn together from rules and a corpus."""

import copy
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from relground.rules.pattern import Pattern
from relground.text.words import Span
from relground_training.keeping import Keeper, general_items, split_outputs
from relground_training.loop import Optimiser, progress, say
from relground_training.nero import losses
from relground_training.nero.corpus import CorpusPair
from relground_training.nero.pseudo_labels import (
    SHARPNESS,
    PseudoLabels,
    nearest_by_relation,
    pseudo_labels,
)
from relground_training.network import Item, Network

T = TypeVar("T")

ENCODER_RATE, HEAD_RATE = 1e-4, 1e-3
# Sentences in one step.
MATCHED, UNMATCHED, RULES, RULES_IN_CONTEXT, GENERAL = 10, 24, 20, 6, 8
# Pseudo-labels are renewed once a round, and each round trusts a larger share of them.
SHARES = (0.2, 0.35, 0.5, 0.65, 0.75, 0.85)
POOL = 20_000  # Unmatched pairs labelled in one round.
NO_RELATION_BELOW = 1e-4  # of the starting model's best score
NEGATIVES = 0.2  # The weight of pairs made from the corpus's, which have no relation.


class Trainer:
    """Classes are the relations and then "no relation". `rules` gives each pattern's class."""

    def __init__(
        self,
        network: Network,
        teacher: Network,
        corpus: Sequence[CorpusPair],
        rules: Sequence[tuple[Pattern, int]],
        rng: random.Random,
    ) -> None:
        self.network, self.rng, self.corpus = network, rng, corpus
        self.classes = network.head.classifier.out_features + 1
        self.keeper = Keeper(teacher)
        self.general = general_items(1500, rng)
        self.patterns = [pattern for pattern, _ in rules]
        self.rule_items = [Item.of_pair(*pattern.as_sentence()) for pattern in self.patterns]
        self.rule_labels = self._tensor([label for _, label in rules])
        classes = range(self.classes)
        self.rules_by_class = [[n for n, (_, own) in enumerate(rules) if own == c] for c in classes]
        self.matched = [[pair for pair in corpus if pair.matched == c] for c in classes]
        self.unmatched = [pair for pair in corpus if pair.matched is None]

    def fit(self, steps: int, judge: Callable[[], float] | None) -> None:
        """With a `judge`, the network ends as it was after its best round."""
        network = self.network.train()
        optimiser = Optimiser(network.rates(ENCODER_RATE, HEAD_RATE), steps)
        starts = {number * steps // len(SHARES): share for number, share in enumerate(SHARES)}
        best, best_state = -1.0, None
        for step in progress(range(steps), "Training"):
            if step in starts:
                pool = self.rng.sample(self.unmatched, min(POOL, len(self.unmatched)))
                guesses = self._guess(pool, starts[step], trained=step > 0)
            optimiser.step(self._loss(pool, guesses))
            if judge and (step + 1 in starts or step + 1 == steps):
                score = judge()
                say(f"Step {step + 1}: dev F1 {score:.3f}")
                if score >= best:
                    best, best_state = score, copy.deepcopy(network.state_dict())
        if best_state:
            network.load_state_dict(best_state)
        network.eval()

    def _guess(self, pool: Sequence[CorpusPair], share: float, trained: bool) -> PseudoLabels:
        if not pool:
            return PseudoLabels(self._tensor([]), torch.zeros(0), [])
        network = self.network
        outputs = network.predict([pair.item.first_pair() for pair in pool])
        rules = network.predict(self.rule_items).vectors
        evidence = SHARPNESS * nearest_by_relation(
            outputs.vectors, rules, self.rule_labels, self.classes
        )
        if trained:
            evidence[:, :-1] += losses.class_log_chances(outputs.odds)[:, :-1]
        scores = torch.from_numpy(np.array([pair.scores for pair in pool])).to(evidence.device)
        evidence[:, :-1] -= 100 * (scores < 1e-25)  # Ruled out by types, or suppressed.
        return pseudo_labels(evidence, scores.amax(1) < NO_RELATION_BELOW, share)

    def _loss(self, pool: Sequence[CorpusPair], guesses: PseudoLabels) -> Tensor:
        matched = self._balanced(self.matched, MATCHED)
        chosen = self._balanced(guesses.by_class, UNMATCHED)
        rules = list(dict.fromkeys(self._balanced(self.rules_by_class, RULES)))
        in_context = self._balanced(self.rules_by_class, RULES_IN_CONTEXT)
        sentences = [pair.item for pair in (*matched, *(pool[number] for number in chosen))]
        rule_items = [self.rule_items[number] for number in rules]
        rule_items += [self._in_context(self.patterns[number]) for number in in_context]
        general = self.rng.sample(self.general, GENERAL)
        groups = [sentences + general, rule_items]
        kept, ruled = split_outputs(self.network.forward([*groups[0], *groups[1]], 600), groups)

        chances = losses.class_log_chances(kept.odds)
        is_first = [n == 0 for item in sentences for n in range(len(item.pairs))]
        first, chances = self._tensor(is_first).bool(), chances[: len(is_first)]
        of_matched, of_unmatched = chances[first].split([len(matched), len(chosen)])
        made_up = chances[~first]
        rule_labels = self.rule_labels[rules + in_context]
        return (
            losses.labelled_loss(of_matched, self._tensor([pair.matched for pair in matched]))
            + losses.ALPHA * losses.labelled_loss(losses.class_log_chances(ruled.odds), rule_labels)
            + losses.BETA
            * losses.clustering_loss(ruled.vectors[: len(rules)], self.rule_labels[rules])
            + losses.GAMMA
            * losses.unmatched_loss(
                of_unmatched, guesses.labels[chosen], guesses.confidence[chosen]
            )
            + NEGATIVES
            * losses.labelled_loss(made_up, self._tensor([self.classes - 1] * len(made_up)))
            + self.keeper.loss(groups[0], kept)
        )

    def _balanced(self, by_class: Sequence[Sequence[T]], count: int) -> list[T]:
        """Draw classes by the root of their size, so that frequent ones do not drown the rest."""
        if not any(by_class):
            return []
        drawn = self.rng.choices(by_class, [len(own) ** 0.5 for own in by_class], k=count)
        return [self.rng.choice(own) for own in drawn]

    def _in_context(self, pattern: Pattern) -> Item:
        """A rule's words set around the entities of a real sentence, in place of its own."""
        host = self.rng.choice(self.corpus).item
        first, second = sorted(host.mentions[:2])
        words, *slots = pattern.as_sentence()
        one, two = (slot.start for slot in sorted(slots))
        before = [*host.words[max(0, first.start - 20) : first.start], *words[:one]]
        middle = [*host.words[slice(*first)][:8], *words[one + 1 : two]]
        last = host.words[slice(*second)][:8]
        spans = [
            Span(len(before), len(before) + min(8, first.end - first.start)),
            Span(0, len(last)).shifted(len(before) + len(middle)),
        ]
        after = [*words[two + 1 :], *host.words[second.end : second.end + 20]]
        subject, object_ = spans if pattern.subject_first else spans[::-1]
        return Item.of_pair([*before, *middle, *last, *after], subject, object_)

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.network.device)
