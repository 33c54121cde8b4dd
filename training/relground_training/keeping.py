"""Keeping the starting model's tagger and matcher while a network learns other relations."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from relground.rules.pattern import Pattern
from relground_training.general.templates import Names, core_templates, open_relations
from relground_training.network import Item, Network, Outputs


def general_items(count: int, rng: random.Random) -> list[Item]:
    """Sentences and rules from outside any one corpus, to keep skills on other text too."""
    names, core, relations = Names(rng), core_templates(), list(open_relations("train"))
    items = []
    for _ in range(count):
        relation, chance = rng.choice(relations), rng.random()
        if chance < 0.3:
            items.append(Item.of_pair(*Pattern.parse(rng.choice(relation.patterns)).as_sentence()))
            continue
        kind = rng.choices(["sentences", "denied", "near"], [4, 1, 1])[0]
        sentence = rng.choice(core if chance < 0.7 else relation.templates[kind]).filled(names)
        words = [word.lower() for word in sentence.words] if rng.random() < 0.1 else sentence.words
        pairs = [*sentence.facts, *sentence.wrong]
        items.append(Item(words, sentence.mentions, rng.sample(pairs, min(4, len(pairs)))))
    return items


def split_outputs(outputs: Outputs, groups: Sequence[Sequence[Item]]) -> list[Outputs]:
    """The outputs for consecutive groups of items."""
    words = [sum(len(item.words) for item in group) for group in groups]
    pairs = [sum(len(item.pairs) for item in group) for group in groups]
    parts = outputs.tags.split(words), *(output.split(pairs) for output in outputs[1:])
    return [Outputs(*own) for own in zip(*parts, strict=True)]


class Keeper:
    """Holds what the frozen starting model says of each item, worked out when first needed."""

    def __init__(self, teacher: Network) -> None:
        self._teacher = teacher
        self._known: dict[Item, Outputs] = {}

    def loss(self, items: Sequence[Item], outputs: Outputs) -> Tensor:
        if new := [item for item in dict.fromkeys(items) if item not in self._known]:
            taught = split_outputs(self._teacher.predict(new), [[item] for item in new])
            self._known.update(zip(new, taught, strict=True))
        columns = zip(*(self._known[item] for item in items), strict=True)
        return keeping_loss(outputs, Outputs(*map(torch.cat, columns)))


def keeping_loss(student: Outputs, teacher: Outputs) -> Tensor:
    """How far the tagger, the matcher and the stance have moved."""
    tags = functional.kl_div(student.tags, teacher.tags, reduction="batchmean", log_target=True)
    vectors = (1 - (student.vectors * teacher.vectors).sum(-1)).mean()
    return 4 * tags + 2 * vectors + 0.2 * functional.smooth_l1_loss(student.stance, teacher.stance)
