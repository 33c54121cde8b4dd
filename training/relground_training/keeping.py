"""Keeping the starting model's tagger and matcher while a network learns other relations."""

import random
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from relground.model.items import Item
from relground.rules.pattern import Pattern
from relground_training.classes import class_log_chances
from relground_training.general.templates import Names, core_templates, open_relations
from relground_training.network import Network, Outputs
from relground_training.task import Task
from relground_training.variations import as_sentence, cropped, denied

GENERAL, OWN = 5, 2  # Sentences in one step.
UNLIKE, SILENCE = 0.45, 0.1  # A similarity, and the weight of the loss on pairs under it.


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


class Keeper:
    """Holds what the frozen starting model says of general sentences and of the corpus's."""

    def __init__(self, teacher: Network, task: Task, steps: int, rng: random.Random) -> None:
        corpus = [pair.item for pair in task.corpus]
        self._general = general_items(min(1500, GENERAL * steps), rng)
        # Most corpora deny too seldom to keep the model alert to it, so half of these are made to.
        own = [cropped(item, 6, 3) for item in rng.choices(corpus, k=min(600, OWN * steps))]
        self._own = own[::2] + [denied(item, rng) for item in own[1::2]]
        items = [*self._general, *self._own]
        taught = teacher.predict(items).parts([[item] for item in items])
        self._known = dict(zip(items, taught, strict=True))
        examples = [as_sentence(pattern) for pattern, _ in task.rules]
        examples += [
            cropped(p.item, 0, 0).masked()[0]
            for p in task.labelled
            if p.label != len(task.relations)
        ]
        self._examples = teacher.predict(examples).vectors

    def draw(self, rng: random.Random) -> list[Item]:
        return [*rng.sample(self._general, GENERAL), *rng.sample(self._own, OWN)]

    def loss(self, items: Sequence[Item], outputs: Outputs) -> Tensor:
        """Also teaches that a general pair unlike every rule and label has no relation."""
        taught = Outputs.joined([self._known[item] for item in items])
        general = sum(len(item.pairs) for item in items[:GENERAL])
        unlike = (taught.vectors[:general] @ self._examples.T).amax(1) < UNLIKE
        silence = class_log_chances(outputs.odds[:general][unlike])[:, -1].sum() / max(general, 1)
        return keeping_loss(outputs, taught) - SILENCE * silence


def imitation_loss(student: Outputs, teacher: Outputs, classifier_weight: float = 1) -> Tensor:
    """The keeping loss, and how far the classifier is from the teacher's."""
    wrong = functional.binary_cross_entropy_with_logits(
        student.odds, teacher.odds.sigmoid(), reduction="sum"
    )
    return classifier_weight * wrong / len(student.odds) + keeping_loss(student, teacher)


def keeping_loss(student: Outputs, teacher: Outputs) -> Tensor:
    """How far the tagger, the matcher and the stance have moved."""
    tags = functional.kl_div(student.tags, teacher.tags, reduction="batchmean", log_target=True)
    vectors = (1 - (student.vectors * teacher.vectors).sum(-1)).mean()
    link = functional.smooth_l1_loss(student.stance[:, 0], teacher.stance[:, 0])
    denial = functional.binary_cross_entropy_with_logits(
        student.stance[:, 1], teacher.stance[:, 1].sigmoid()
    )
    return tags + 1.5 * vectors + 0.05 * link + 0.5 * denial
