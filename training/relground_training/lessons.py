"""What every method does in a step: read groups of pairs, and keep the network's other skills."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from relground.model.items import Item
from relground_training import variations
from relground_training.classes import both_ways, class_log_chances, draw, labelled_loss
from relground_training.keeping import Keeper
from relground_training.network import Network
from relground_training.task import Pair, Task

STRAYS, STRAY_WEIGHT = 0.25, 0.1  # The share of given pairs that get one, and their loss's weight.


class Read(NamedTuple):
    """One row for each item."""

    log_chances: Tensor
    vectors: Tensor


class Lessons:
    """Every item that it takes has a pair and that pair's reverse."""

    def __init__(
        self, network: Network, task: Task, keeper: Keeper | None, rng: random.Random
    ) -> None:
        self.network, self.task, self.rng = network, task, rng
        self._keeper = keeper
        self.reverses = network.tensor(task.reverses)
        self.rule_items = [variations.as_sentence(pattern) for pattern, _ in task.rules]
        self.rule_labels = network.tensor([label for _, label in task.rules])
        self.margins: Sequence[int] = variations.NEAR

    def varied(self, pair: Pair, blur: float, anonymity: float) -> Item:
        item = variations.varied(pair.item, self.rng, self.margins, blur, anonymity)
        # Pairs found in text have real negatives around them. Given ones may have none.
        if not pair.from_text and not self.network.masked and self.rng.random() < STRAYS:
            return variations.with_stray_pair(item, self.rng)
        return item

    def rules(self, count: int) -> tuple[list[int], list[Item]]:
        """Some rules, rare relations' more often: every other one set into a real sentence."""
        numbers = draw(self.rule_labels.bincount()[self.rule_labels] ** -0.5, count)
        items = [self.rule_items[number] for number in numbers]
        for at in range(1, len(items), 2):
            host = self.rng.choice(self.task.corpus).item
            items[at] = variations.in_context(self.task.rules[numbers[at]][0], host)
        return numbers, items

    def read(self, *groups: Sequence[Item]) -> tuple[list[Read], Tensor]:
        """Each group's reading, and the loss on stray pairs and on what is to be kept."""
        items = [item for group in groups for item in group]
        to_keep = self._keeper.draw(self.rng) if self._keeper else []
        own, kept = self.network.forward([*items, *to_keep]).parts([items, to_keep])
        place = self.network.tensor([n for item in items for n in range(len(item.pairs))])
        forward, backward, strays = (class_log_chances(own.odds[place == n]) for n in range(3))
        none = self.network.tensor([len(self.reverses)] * len(strays))
        loss = STRAY_WEIGHT * labelled_loss(strays, none)
        if self._keeper:
            loss = loss + self._keeper.loss(to_keep, kept)
        sizes = [*map(len, groups)]
        chances = both_ways(forward, backward, self.reverses).split(sizes)
        return [*map(Read, chances, own.vectors[place == 0].split(sizes))], loss

    def guess(self, pairs: Sequence[Pair], network: Network | None = None) -> Read:
        items = [variations.cropped(pair.item, 3, 2) for pair in pairs]
        outputs = (network or self.network).predict(items)
        chances = class_log_chances(outputs.odds)
        return Read(both_ways(chances[::2], chances[1::2], self.reverses), outputs.vectors[::2])

    def nearest_rules(self, vectors: Tensor) -> Tensor:
        """[pairs, relations]: the similarity of each relation's nearest rule; 0 if it has none."""
        rules = self.network.predict(self.rule_items).vectors[::2]
        nearest = vectors.new_zeros(len(vectors), len(self.reverses) + 1)
        columns = self.rule_labels.expand(len(vectors), -1)
        return nearest.scatter_reduce(1, columns, vectors @ rules.T, "amax")[:, :-1]
