"""One network: an encoder pass for a passage, then all of its pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from relground.errors import BundleError
from relground.model.backends import Backend
from relground.model.batching import Lanes, by_length
from relground.model.bundle import TOKENIZER, Bundle
from relground.model.clock import Clock
from relground.model.pieces import Ints, SpecialTokens, Vocabulary, padded
from relground.model.tags import Floats
from relground.text.words import Span


class _BatchSizes(NamedTuple):
    pieces: int
    padding: int  # In pieces: more costs as much as a further batch does.
    pairs: int


_BATCHES = {"cpu": _BatchSizes(1024, 40, 1024), "cuda": _BatchSizes(16_384, 4096, 16_384)}


class Reading(NamedTuple):
    """What the model says of a passage's pairs, one row each."""

    odds: Floats  # [pairs, relations]: the classifier's log-odds
    vectors: Floats  # [pairs, size]: the matcher's unit vectors
    stance: Floats  # [pairs, 2]: log-odds that the two are linked, and that the link is denied
    weights: Floats  # [pairs, words]

    @property
    def link(self) -> Floats:
        return self.stance[:, 0]

    @property
    def denial(self) -> Floats:
        return sigmoid(self.stance[:, 1])


# From a passage's index and its tags [words, tags], to its mentions and their pairs [pairs, 2].
# It is called on several threads.
ChoosePairs = Callable[[int, Floats], tuple[Sequence[Span], Ints]]


def sigmoid(odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.maximum(odds, -80)))
    return chance


class Graphs:
    """The network in the bundle's files that start with `prefix`."""

    def __init__(
        self,
        bundle: Bundle,
        prefix: str,
        special: SpecialTokens,
        backend: Backend,
        lanes: Lanes,
        clock: Clock,
    ) -> None:
        self._encoder, self._head = backend.networks[prefix]
        try:
            tokenizer = Tokenizer.from_buffer(bundle.files[prefix + TOKENIZER])
        except Exception as error:  # It has no class of its own for errors.
            raise BundleError(f"cannot load the bundle ({error}); export it again") from error
        self.vocabulary = Vocabulary(tokenizer, special)
        self._lanes, self._clock = lanes, clock
        self._sizes = _BATCHES[backend.device]
        # A separate classifier may hold a copy of the sentence for each pair.
        self._pairs_per_batch = self._sizes.pairs // (8 if prefix else 1)

    def read(
        self, passages: Sequence[Sequence[str]], choose: ChoosePairs, budget: int | None = None
    ) -> Iterator[tuple[int, Reading]]:
        """The index and the reading of each passage that has pairs, in no set order."""
        with self._clock.timing("tokenising"):
            lengths = [sum(self.vocabulary.sizes(words)) + 2 for words in passages]
        batches = by_length(lengths, budget or self._sizes.pieces, self._sizes.padding)
        # The longest first, so that no thread is left alone with one at the end.
        for found in self._lanes.map(partial(self._read_batch, passages, choose), batches[::-1]):
            yield from found

    def word_states(self, words: Sequence[str]) -> Floats:
        """[words, width]: the encoder's states, summed over each word, as unit vectors."""
        pieces = self.vocabulary.pieces(words)
        states = self._encoder(self.vocabulary.encoder_inputs([pieces]))[0][0]
        sums = np.add.reduceat(states, pieces.firsts)[:-1]
        unit: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return unit

    def _read_batch(
        self, passages: Sequence[Sequence[str]], choose: ChoosePairs, batch: Sequence[int]
    ) -> list[tuple[int, Reading]]:
        with self._clock.timing("tokenising"):
            split = [self.vocabulary.pieces(passages[index]) for index in batch]
            inputs = self.vocabulary.encoder_inputs(split)
        with self._clock.timing("inference"):
            states, tags = self._encoder(inputs)
        tags = np.exp(tags)
        # Passages with as many pairs go together, so no pair is padding.
        groups: dict[int, list[tuple[int, list[Span], Ints]]] = {}
        for row, (index, pieces) in enumerate(zip(batch, split, strict=True)):
            mentions, pairs = choose(index, tags[row, pieces.firsts[:-1]])
            if len(pairs):
                job = row, [*map(pieces.of, mentions)], pairs
                groups.setdefault(len(pairs), []).append(job)
        found = []
        for group in groups.values():
            rows, spans, chosen = map(list, zip(*group, strict=True))
            outputs = self._read_pairs(
                states[rows], inputs["lengths"][rows], padded(spans, (0, 1)), np.stack(chosen)
            )
            for row, odds, vectors, stance, weights in zip(rows, *outputs, strict=True):
                by_word = np.add.reduceat(weights, split[row].firsts, axis=1)[:, :-1]
                found.append((batch[row], Reading(odds, vectors, stance, by_word)))
        return found

    def _read_pairs(
        self, states: Floats, lengths: Ints, mentions: Ints, pairs: Ints
    ) -> list[Floats]:
        inputs = {"states": states, "lengths": lengths, "mentions": mentions}
        step = max(1, self._pairs_per_batch // len(pairs))
        with self._clock.timing("inference"):
            parts = [
                self._head(inputs | {"pairs": pairs[:, at : at + step]})
                for at in range(0, pairs.shape[1], step)
            ]
        return [np.concatenate(output, axis=1) for output in zip(*parts, strict=True)]
