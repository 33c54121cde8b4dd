"""NERO's training loop: the classifier and the matcher learn together from rules and a corpus."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from relground.rules.pattern import Pattern
from relground.scoring import RULED_OUT
from relground.text.words import PLACEHOLDER, Span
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

ENCODER_RATE, HEAD_RATE = 3e-4, 1e-3
BLURRED, HIDDEN = 0.5, 0.6  # The share of sentences that are blurred, and of their words between.
# Sentences in one step.
MATCHED, UNMATCHED, RULES, RULES_IN_CONTEXT, GENERAL = 10, 26, 8, 12, 5
# Pseudo-labels are renewed once a round, and each round trusts a larger share of them.
SHARES = (0.0, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75)
POOL = 6000  # Unmatched pairs labelled in one round.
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
        reverses: Sequence[int],
        rng: random.Random,
    ) -> None:
        self.network, self.rng, self.corpus = network, rng, corpus
        self.classes = network.head.classifier.out_features + 1
        self.reverses = self._tensor(reverses)
        self.keeper = Keeper(teacher)
        self.general = general_items(1500, rng)
        self.patterns = [pattern for pattern, _ in rules]
        self.rule_items = [
            Item.of_pair(*pattern.as_sentence()).both_ways() for pattern in self.patterns
        ]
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
                guesses = self._guess(pool, starts[step])
            optimiser.step(self._loss(pool, guesses))
            if judge and (step + 1 in starts or step + 1 == steps):
                score = judge()
                say(f"Step {step + 1}: dev F1 {score:.3f}")
                if score >= best:
                    best, best_state = score, copy.deepcopy(network.state_dict())
        if best_state:
            network.load_state_dict(best_state)
        network.eval()

    def _guess(self, pool: Sequence[CorpusPair], share: float) -> PseudoLabels:
        if not pool or not share:
            return PseudoLabels(self._tensor([]), self._tensor([]).float(), [])
        outputs = self.network.predict([pair.item.both_ways() for pair in pool])
        # Swapped, a rule is also one of its relation's reverse, where there is such a relation.
        rules = self.network.predict(self.rule_items).vectors
        reverses = torch.cat([self.reverses, self.reverses.new_tensor([self.classes - 1])])
        labels = torch.stack([self.rule_labels, reverses[self.rule_labels]], 1).flatten()
        usable = labels != self.classes - 1
        usable[::2] = True
        nearest = nearest_by_relation(
            outputs.vectors[::2], rules[usable], labels[usable], self.classes
        )
        evidence = SHARPNESS * nearest
        evidence[:, :-1] += self._log_chances(outputs.odds[::2], outputs.odds[1::2])[:, :-1]
        scores = torch.from_numpy(np.array([pair.scores for pair in pool])).to(evidence.device)
        evidence[:, :-1] -= 100 * (scores <= RULED_OUT)  # Ruled out by types, or suppressed.
        return pseudo_labels(evidence, scores.amax(1) < NO_RELATION_BELOW, share)

    def _loss(self, pool: Sequence[CorpusPair], guesses: PseudoLabels) -> Tensor:
        matched = self._balanced(self.matched, MATCHED)
        chosen = self._balanced(guesses.by_class, UNMATCHED)
        rules = list(dict.fromkeys(self._balanced(self.rules_by_class, RULES)))
        in_context = self._balanced(self.rules_by_class, RULES_IN_CONTEXT)
        sentences = [self._blurred(pair.item) for pair in (*matched, *(pool[n] for n in chosen))]
        rule_items = [self.rule_items[number] for number in rules]
        rule_items += [self._in_context(self.patterns[number]) for number in in_context]
        to_keep = [*self.rng.sample(self.general, GENERAL), self.rng.choice(self.corpus).item]
        groups = [sentences, rule_items, to_keep]
        outputs = self.network.forward([item for group in groups for item in group], 500)
        read, ruled, kept = split_outputs(outputs, groups)

        place = self._tensor([n for item in sentences for n in range(len(item.pairs))])
        chances = self._log_chances(read.odds[place == 0], read.odds[place == 1])
        of_matched, of_unmatched = chances.split([len(matched), len(chosen)])
        of_rules = self._log_chances(ruled.odds[::2], ruled.odds[1::2])
        made_up = losses.class_log_chances(read.odds[place == 2])
        rule_labels = self.rule_labels[rules + in_context]
        return (
            losses.labelled_loss(of_matched, self._tensor([pair.matched for pair in matched]))
            + losses.ALPHA * losses.labelled_loss(of_rules, rule_labels)
            + losses.BETA
            * losses.clustering_loss(ruled.vectors[: 2 * len(rules) : 2], self.rule_labels[rules])
            + losses.GAMMA
            * losses.unmatched_loss(
                of_unmatched, guesses.labels[chosen], guesses.confidence[chosen]
            )
            + NEGATIVES
            * losses.labelled_loss(made_up, self._tensor([self.classes - 1] * len(made_up)))
            + self.keeper.loss(to_keep, kept)
        )

    def _log_chances(self, forward: Tensor, backward: Tensor) -> Tensor:
        ways = losses.class_log_chances(forward), losses.class_log_chances(backward)
        return losses.both_ways(*ways, self.reverses)

    def _balanced(self, by_class: Sequence[Sequence[T]], count: int) -> list[T]:
        """Draw classes by the root of their size, so that frequent ones do not drown the rest."""
        if not any(by_class):
            return []
        drawn = self.rng.choices(by_class, [len(own) ** 0.5 for own in by_class], k=count)
        return [self.rng.choice(own) for own in drawn]

    def _blurred(self, item: Item) -> Item:
        """Sometimes hide much of the wording between the mentions.

        Otherwise the rules' own words explain every label, and the classifier learns nothing from
        the entities and the context, which are what leads it to wordings that no rule has.
        """
        if self.rng.random() >= BLURRED:
            return item
        first, second = sorted(item.mentions[:2])
        words = list(item.words)
        for at in range(first.end, second.start):
            if self.rng.random() < HIDDEN:
                words[at] = PLACEHOLDER
        return replace(item, words=words)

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
        return Item.of_pair([*before, *middle, *last, *after], subject, object_).both_ways()

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.network.device)
