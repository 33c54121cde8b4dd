"""The model `general`: `full` pruned, then taught to give its states and answers again."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from relground.model.bundle import Bundle
from relground.model.items import Item
from relground.model.session import Model
from relground.model.tags import decode_entities
from relground.rule_vectors import unpack_rules
from relground.run import PASSAGES_AT_A_TIME
from relground_training import variations
from relground_training.course import Checkpoint, run_course, shares_of
from relground_training.distill.material import variation
from relground_training.general import datasets
from relground_training.general.pruning import pruned
from relground_training.general.sentence import Sentence
from relground_training.graphs import rebuild_network
from relground_training.keeping import general_items, imitation_loss
from relground_training.loop import Optimiser, best_device, progress, say, seed_everything
from relground_training.network import Network, Outputs

LAYERS, NEURONS = 5, 384
BATCH, ROUNDS, RATES = 32, 14, (4e-4, 1e-4)
STATE_WEIGHT, CLASSIFIER_WEIGHT = 4, 3
RELATED, OTHERS = 2, 6  # Pairs of a sentence: of those with a fact, and of all.
LOWER_CASE, VARIED, WRITTEN = 0.12, 0.25, 0.45  # Further sentences for each real one.
PRUNING_SAMPLE = 640


class Shrinking:
    """The teacher reads each batch once, when it first comes up."""

    def __init__(
        self, teacher: Network, items: Sequence[Item], steps: int, rng: random.Random
    ) -> None:
        self.student = pruned(teacher, LAYERS, NEURONS, items[:PRUNING_SAMPLE])
        self._batches = [items[at : at + BATCH] for at in range(0, len(items), BATCH)]
        count = len(self._batches)
        self._order = [n for _ in range(0, steps, count) for n in rng.sample(range(count), count)]
        self._teacher, self._taught = teacher, dict[int, tuple[Outputs, torch.Tensor]]()
        self._optimiser = Optimiser(self.student.rates(*RATES), steps)
        self.rounds = shares_of(steps, ROUNDS)
        self.parts: dict[str, Any] = {"network": self.student, "optimiser": self._optimiser}

    def begin(self, number: int) -> None:
        """Rounds differ in nothing; they are where it can resume."""

    def step(self) -> float:
        number = self._order[self._optimiser.schedule.last_epoch]
        if number not in self._taught:
            with torch.no_grad():
                outputs, states = self._teacher.with_states(self._batches[number], exact=True)
            self._taught[number] = outputs, states.half()
        theirs, wanted = self._taught[number][0], self._taught[number][1].float()
        ours, states = self.student.eval().with_states(self._batches[number])  # No dropout.
        gap = functional.mse_loss(states, wanted) / wanted.var()
        loss = STATE_WEIGHT * gap + imitation_loss(ours, theirs, CLASSIFIER_WEIGHT)
        self._optimiser.step(loss)
        return loss.item()


def shrunk(whole: Bundle, data: Path, checkpoint: Checkpoint, steps: int, seed: int) -> Network:
    rng = seed_everything(seed)
    say("Reading the sentences")
    items = _material(whole, data, rng)
    course = Shrinking(rebuild_network(whole).to(best_device()), items, steps, rng)
    run_course(course, course.student, rng, None, checkpoint)
    return course.student


def _material(whole: Bundle, data: Path, rng: random.Random) -> list[Item]:
    """The full model's training sentences, in random order."""
    documents = datasets.redocred_sentences(datasets.redocred_documents(data, "train"))
    facts = datasets.knowledgenet_facts(data, "train")
    facts += datasets.property_facts(data, "fewrel", "train")
    facts += datasets.property_facts(data, "tekgen", "train")
    others, model = datasets.fact_sentences(facts), Model(whole)
    for at in progress(range(0, len(others), PASSAGES_AT_A_TIME), "Tagging"):
        part = others[at : at + PASSAGES_AT_A_TIME]
        for sentence, tags in zip(part, model.tags([own.words for own in part]), strict=True):
            for span, _ in decode_entities(tags):
                if not any(map(span.overlaps, sentence.mentions)):
                    sentence.mention(span)
    real = [item for own in (*documents, *documents, *others) if (item := _item(own, rng)).pairs]

    def some(share: float) -> list[Item]:
        return rng.choices(real, k=round(share * len(real)))

    items = real + [replace(own, words=[*map(str.lower, own.words)]) for own in some(LOWER_CASE)]
    items += [variation(own, rng.choice(real), rng) for own in some(VARIED)]
    items += [own for own in general_items(round(WRITTEN * len(real)), rng) if own.pairs]
    items += [variations.as_sentence(entry.rule.parsed) for entry in unpack_rules(whole)]
    return rng.sample(items, len(items))


def _item(sentence: Sentence, rng: random.Random) -> Item:
    spans = sentence.mentions
    every = [
        (s, o) for s, o in permutations(range(len(spans)), 2) if not spans[s].overlaps(spans[o])
    ]
    related = [pair for pair, labels in sentence.facts.items() if labels]
    drawn = ((related, RELATED), (every, OTHERS))
    pairs = dict.fromkeys(pair for own, k in drawn for pair in rng.sample(own, min(k, len(own))))
    return Item.of_pairs(sentence.words, spans, [*pairs])
