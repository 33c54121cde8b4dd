"""The corpus as the serving code sees it: windowed, typed and matched against the rules."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from relground.decision import Verdicts
from relground.extractor import PASSAGES_AT_A_TIME, Extractor
from relground.passages import Passage, Reader
from relground.schema import Instance
from relground.text.mentions import Argument
from relground.text.types import Typing
from relground.text.words import Span
from relground_training.network import Item


@dataclass
class CorpusPair:
    """`item` has the corpus's pair, its reverse, and perhaps a made-up pair with no relation."""

    item: Item
    matched: int | None  # The class of the rule that matches exactly; the last is "no relation".
    scores: NDArray[np.float64]  # The starting model's score for each relation, given the rules.
    types: frozenset[str]


# A made-up pair that the starting model scores under this for every relation is a negative.
UNRELATED = 0.3


def ground(
    extractor: Extractor, instances: Sequence[Instance], names: Sequence[str], rng: random.Random
) -> list[CorpusPair]:
    """`extractor` has the starting model, with the rules posted."""
    scorer = extractor.scorer()
    columns = [scorer.names.index(name) for name in names]
    reader = Reader(extractor.model, extractor.manifest, [])
    passages, owners = reader.of_instances(instances)
    for passage, own in zip(passages, owners, strict=True):
        for pair in range(len(own)):
            _add_stray_pair(passage, pair, rng)
    found: dict[int, CorpusPair] = {}
    for start in range(0, len(passages), PASSAGES_AT_A_TIME):
        for at, reading in reader.read(passages[start : start + PASSAGES_AT_A_TIME]):
            passage, own = passages[start + at], owners[start + at]
            verdicts = Verdicts(scorer, passage, reading, columns, explain=False)
            for pair, owner in enumerate(own):
                row, stray = 2 * pair, 2 * (len(own) + pair)
                best = verdicts.best(row, 1.0, None)
                matched = names.index(best.relation) if best.relation else None
                if best.rule and verdicts.values[row].max() < 0:
                    matched = len(names)
                is_new = passage.pairs[stray] != passage.pairs[row]
                unrelated = [stray] if is_new and verdicts.values[stray].max() < UNRELATED else []
                arguments = [passage.arguments[n] for n in passage.pairs[row]]
                types = frozenset(name for one in arguments for name in one.typing.confirmed)
                item = _item(passage, [row, row + 1, *unrelated])
                found[owner] = CorpusPair(item, matched, verdicts.values[row], types)
    return [found[number] for number in range(len(instances))]


def _add_stray_pair(passage: Passage, pair: int, rng: random.Random) -> None:
    """The pair with one mention exchanged for another long word, if there is one."""
    ends = list(passage.pairs[2 * pair])
    taken = [passage.arguments[end].words for end in ends]
    words = passage.words
    spans = [Span(at, at + 1) for at in range(*passage.span) if len(words.forms[at]) > 3]
    spans = [s for s in spans if not any(s.overlaps(Span(t.start - 1, t.end + 1)) for t in taken)]
    if spans:
        span = rng.choice(spans)
        ends[rng.randrange(2)] = len(passage.arguments)
        passage.arguments.append(Argument(words.characters(span), span, Typing()))
    passage.pairs += (ends[0], ends[1]), (ends[1], ends[0])


def _item(passage: Passage, rows: Sequence[int]) -> Item:
    used = list(dict.fromkeys(end for row in rows for end in passage.pairs[row]))
    return Item(
        passage.words.forms[slice(*passage.span)],
        [passage.local(passage.arguments[end]) for end in used],
        [(used.index(passage.pairs[row][0]), used.index(passage.pairs[row][1])) for row in rows],
    )
