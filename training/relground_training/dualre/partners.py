"""The predictor's partner: a retriever on an encoder of its own, or a second predictor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from relground_training import probe, variations
from relground_training.classes import both_ways, class_log_chances, draw, labelled_loss
from relground_training.lessons import Lessons
from relground_training.loop import Optimiser
from relground_training.network import Network
from relground_training.task import Pair

Loss = Callable[[Tensor, Tensor], Tensor]


class Partner(nn.Module, ABC):
    """Pairs are named by their numbers: the corpus's, and then the labelled ones."""

    optimiser: Optimiser

    @abstractmethod
    def learn(self, labels: Tensor, weights: Tensor, steps: int) -> None:
        """Go on training, alongside `steps` of the predictor's."""

    @abstractmethod
    def logits(self, count: int) -> Tensor:
        """[count, classes] for the first `count` pairs."""


class FrozenRetriever(Partner):
    """Its encoder is the starting model's lower layers, frozen; it learns each relation's vector.

    A retriever fine-tuned like the predictor makes the same mistakes, at twice the cost.
    """

    STEPS, BATCH, RATE, PENALTY = 60, 192, 0.1, 1.5e-4

    def __init__(self, view: probe.View, reverses: Tensor, loss: Loss, rounds: int) -> None:
        super().__init__()
        self._view, self._reverses, self._loss = view, reverses, loss
        self.relations = nn.Linear(view.forward.shape[1], len(reverses) + 1, device=reverses.device)
        nn.init.zeros_(self.relations.weight)
        nn.init.constant_(self.relations.bias, -2.0)
        self.optimiser = Optimiser({self.relations: self.RATE}, 2 * rounds * self.STEPS, decay=0.0)

    def learn(self, labels: Tensor, weights: Tensor, steps: int) -> None:
        for _ in range(self.STEPS):
            rows = labels.new_tensor(draw(weights, self.BATCH))
            related = rows[labels[rows] < len(self._reverses)]
            features = torch.cat([self._view.forward[rows], self._view.backward[related]])
            wanted = torch.cat([labels[rows], self._reverses[labels[related]]])
            penalty = self.PENALTY * self.relations.weight.square().sum()
            self.optimiser.step(self._loss(self.relations(features), wanted) + penalty)

    @torch.no_grad()
    def logits(self, count: int) -> Tensor:
        forward, backward = (self.relations(way[:count]) for way in self._view)
        return both_ways(forward, backward, self._reverses)


class NetworkPartner(Partner):
    """A second network of the predictor's kind: a retriever with `loss`, else a predictor."""

    BATCH = 24

    def __init__(
        self,
        lessons: Lessons,
        pairs: Sequence[Pair],
        loss: Loss | None,
        rates: tuple[float, float],
        steps: int,
    ) -> None:
        super().__init__()
        self._lessons, self._pairs, self._loss = lessons, pairs, loss
        relations = len(lessons.reverses)
        self.network: Network = lessons.network.with_new_classifier(
            relations + bool(loss), not loss
        )
        self.optimiser = Optimiser(self.network.rates(*rates), steps)

    def learn(self, labels: Tensor, weights: Tensor, steps: int) -> None:
        lessons = self._lessons
        self.network.train()
        for _ in range(steps):
            rows = draw(weights, self.BATCH)
            items = [
                variations.varied(self._pairs[n].item, lessons.rng, variations.NEAR, 0, 0)
                for n in rows
            ]
            logits = self._logits(self.network.forward(items).odds)
            self.optimiser.step((self._loss or labelled_loss)(logits, labels[rows]))

    def logits(self, count: int) -> Tensor:
        items = [variations.cropped(pair.item, 3, 2) for pair in self._pairs[:count]]
        return self._logits(self.network.predict(items).odds)

    def _logits(self, odds: Tensor) -> Tensor:
        values = odds if self._loss else class_log_chances(odds)
        return both_ways(values[::2], values[1::2], self._lessons.reverses)
