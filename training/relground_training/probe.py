"""A second view of each pair: linear models on what the encoder knew before training.

Fine-tuning bends a network towards its own guesses. These features cannot move, so they make
other mistakes, and a model on them is fitted in a second.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from relground.model.items import Item
from relground_training.encoders.base import packed
from relground_training.loop import mixed_precision
from relground_training.network import ITEMS_AT_A_TIME, Network

DIRECTIONS = 192
WORDS_VIEW = 0.7  # The weight of the view that has the mentions' words alone.
RIDGE = 8.0


class View(NamedTuple):
    """Features [pairs, size] of each pair as given, and with its roles exchanged."""

    forward: Tensor
    backward: Tensor


@torch.no_grad()
def views(network: Network, items: Sequence[Item]) -> list[View]:
    """Of each first pair: its mentions and the words between, in context; its mentions alone."""
    chunks = [items[at : at + ITEMS_AT_A_TIME] for at in range(0, len(items), ITEMS_AT_A_TIME)]
    words, states = map(torch.cat, zip(*(_pooled(network, own) for own in chunks), strict=True))
    firsts = [item.mentions[item.pairs[0][0]] < item.mentions[item.pairs[0][1]] for item in items]
    order = 2.0 * network.tensor(firsts)[:, None] - 1

    def view(pooled: Tensor, with_between: bool) -> View:
        both = _whitened(pooled[:, :2].flatten(0, 1)).unflatten(0, (-1, 2))
        first, second = (both - both.mean(0)).unbind(1)
        between = [0.7 * _whitened(pooled[:, 2])] * with_between

        def features(sign: Tensor) -> Tensor:
            roles = torch.where(sign > 0, first, second), torch.where(sign > 0, second, first)
            placed = [0.4 * first, 0.4 * second, *between]
            return torch.cat([*(0.7 * r for r in roles), *between, *(sign * p for p in placed)], 1)

        return View(features(order), features(-order))

    return [view(states, True), view(words, False)]


def _pooled(network: Network, items: Sequence[Item]) -> tuple[Tensor, ...]:
    """[items, 3, D] means over the first mention, the second and the words between."""
    items = [item.first_pair().masked()[0] if network.masked else item for item in items]
    pieces = [network.vocabulary.pieces(item.words) for item in items]
    rows, starts = packed(pieces, network.device)
    with mixed_precision(network.device):
        layers = network.encoder.eval().inner_states(rows)
    places: list[int] = []
    bags = []
    for item, own, start in zip(items, pieces, starts, strict=True):
        first, second = sorted(own.of(item.mentions[end]).shifted(start) for end in item.pairs[0])
        for span in (first, second, (first.end, second.start)):
            bags.append(len(places))
            places += range(*span)
    indices, offsets = network.tensor(places), network.tensor(bags)
    return tuple(
        functional.embedding_bag(indices, layer.flatten(0, 1).float(), offsets).unflatten(
            0, (-1, 3)
        )
        for layer in layers
    )


def _whitened(rows: Tensor) -> Tensor:
    """Unit vectors along the strongest directions, which are partly evened out."""
    rows = rows - rows.mean(0)
    rows = rows / rows.std(0, correction=0).clamp(min=1e-3)
    variances, directions = torch.linalg.eigh(rows.T @ rows)
    scale = variances[-DIRECTIONS:].clamp(min=1e-3 * float(variances[-1]) + 1e-6) ** -0.25
    return functional.normalize(rows @ (directions[:, -DIRECTIONS:] * scale), dim=1, eps=1e-3)


def joined(context: View, words: View) -> View:
    return View(*(torch.cat([a, WORDS_VIEW * b], 1) for a, b in zip(context, words, strict=True)))


def held_out_scores(
    both: Sequence[View], labels: Tensor, weights: Tensor, reverses: Tensor
) -> Tensor:
    """[pairs, classes] by ridge regression on the pairs of some weight, taught both ways.

    A pair that is learned from is scored as if it had been left out, so no label confirms itself.
    """
    none = len(reverses)
    given = weights.nonzero()[:, 0]
    related = given[labels[given] < none]
    targets = torch.cat([labels[given], reverses[labels[related]]])
    weight = torch.cat([weights[given], weights[related]]) * len(given) / weights.sum()
    wanted = functional.one_hot(targets, none + 1).float()
    wanted -= weight @ wanted / weight.sum()
    total = wanted.new_zeros(len(labels), none + 1)
    for view, share in zip(both, (1, WORDS_VIEW), strict=True):
        rows = torch.cat([view.forward[given], view.backward[related]])
        weighted = rows.T * weight
        inverse = torch.linalg.inv(weighted @ rows + RIDGE * torch.eye(len(weighted)).to(rows))
        scores = view.forward @ (inverse @ (weighted @ wanted))
        own = slice(len(given))
        leverage = ((rows[own] @ inverse * rows[own]).sum(1) * weight[own])[:, None]
        scores[given] = (scores[given] - leverage * wanted[own]) / (1 - leverage)
        total += share * scores
    return total
