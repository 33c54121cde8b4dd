"""What the student learns from: the corpus, variations of it, and the teacher's readings."""

import random
from collections.abc import Sequence

import numpy as np
import torch

from relground.corpus import occurrences
from relground.decision import Occurrence
from relground.extractor import Extractor
from relground.formats.corpus import Corpus
from relground.model.items import Item
from relground.model.pieces import Ints
from relground.model.session import Model
from relground.model.tags import Floats
from relground.run import PASSAGES_AT_A_TIME
from relground.text.words import Span
from relground_training import variations
from relground_training.loop import progress
from relground_training.network import Outputs
from relground_training.task import sampled

MOST_SENTENCES = 20_000  # Training cannot visit more, so a larger corpus is sampled.
PAIRS_PER_SENTENCE = 4  # Half of them the likeliest, since most of a sentence's have no relation.


def corpus_items(teacher: Extractor, corpus: Corpus, rng: random.Random) -> tuple[list[Item], int]:
    """Up to `MOST_SENTENCES` of the sentences that have pairs, and how many have."""
    firsts = (one for one in occurrences(teacher, teacher.scorer(), corpus) if one.row == 0)
    return sampled(firsts, MOST_SENTENCES, lambda one: _item(one, rng), rng)


def _item(found: Occurrence, rng: random.Random) -> Item:
    passage, half = found.passage, PAIRS_PER_SENTENCE // 2
    rows = np.argsort(-found.verdicts.values.max(axis=1), kind="stable").tolist()
    rows = rows[:half] + rng.sample(rows[half:], min(half, len(rows[half:])))
    mentions = [*map(passage.local, passage.arguments)]
    return Item.of_pairs(passage.forms, mentions, [passage.pairs[row] for row in rows])


def variation(item: Item, other: Item, rng: random.Random) -> Item:
    """The likeliest pair of `item`: as a rule would read, denied, or with a mention of `other`."""
    own = Item.of_pair(item.words, *(item.mentions[end] for end in item.pairs[0])).both_ways()
    chance = rng.random()
    if chance < 0.15:
        return variations.cropped(own, 0, 0).masked()[0]
    own = variations.varied(own, rng, variations.NEAR, 0.1, 0.1)
    if chance < 0.25:
        return variations.denied(own, rng)
    return variations.with_mention(
        own, rng.randrange(2), other.words[slice(*rng.choice(other.mentions))][:8]
    )


def readings(teacher: Model, items: Sequence[Item]) -> list[Outputs]:
    """Of the bundle as it is served, whatever its networks."""
    step = PASSAGES_AT_A_TIME
    starts = progress(range(0, len(items), step), "Asking the teacher")
    return [outputs for at in starts for outputs in read(teacher, items[at : at + step])]


def read(teacher: Model, items: Sequence[Item]) -> list[Outputs]:
    tags: dict[int, Floats] = {}

    def choose(number: int, own: Floats) -> tuple[Sequence[Span], Ints]:
        tags[number] = np.log(own + 1e-12)
        return items[number].mentions, np.array(items[number].pairs)

    found = dict(teacher.read([item.words for item in items], choose))
    size = -teacher.own_matcher or None  # The student learns the matcher that takes new rules.
    return [
        Outputs(
            *map(
                torch.tensor, (tags[n], found[n].odds, found[n].vectors[:, :size], found[n].stance)
            )
        )
        for n in range(len(items))
    ]
