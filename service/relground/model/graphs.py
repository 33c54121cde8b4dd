"""One network on ONNX Runtime: an encoder pass for a passage, then all of its pairs."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from relground.errors import BundleError
from relground.model.batching import by_length
from relground.model.bundle import ENCODER, PAIR_HEAD, TOKENIZER, Bundle
from relground.model.pieces import Ints, SpecialTokens, Vocabulary, padded
from relground.model.tags import Floats
from relground.text.words import Span

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, on import.
import onnxruntime

PIECES_PER_BATCH = 512
PAIRS_PER_BATCH = 1024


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
ChoosePairs = Callable[[int, Floats], tuple[Sequence[Span], Ints]]


def sigmoid(odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(odds, -80, 80)))
    return chance


class Graphs:
    """The network in the bundle's files that start with `prefix`."""

    def __init__(
        self,
        bundle: Bundle,
        prefix: str,
        special: SpecialTokens,
        threads: int,
        pairs_per_batch: int = PAIRS_PER_BATCH,
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Two sessions take turns, so the threads of one must not spin while the other runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        try:
            self._encoder, self._head = (
                onnxruntime.InferenceSession(
                    bundle.files[prefix + name], options, ["CPUExecutionProvider"]
                )
                for name in (ENCODER, PAIR_HEAD)
            )
            tokenizer = Tokenizer.from_buffer(bundle.files[prefix + TOKENIZER])
        except Exception as error:  # Neither library has a base class for its errors.
            raise BundleError(f"cannot load the bundle ({error}); export it again") from error
        self.vocabulary = Vocabulary(tokenizer, special)
        self._pairs_per_batch = pairs_per_batch

    def read(
        self, passages: Sequence[Sequence[str]], choose: ChoosePairs, budget: int
    ) -> Iterator[tuple[int, Reading]]:
        """The index and the reading of each passage that has pairs, in no set order."""
        split = [*map(self.vocabulary.pieces, passages)]
        for batch in by_length([len(pieces.ids) for pieces in split], budget):
            inputs = self.vocabulary.encoder_inputs([split[index] for index in batch])
            states, tags = self._encoder.run(None, inputs)
            tags = np.exp(tags)
            # Passages with as many pairs go together, so no pair is padding.
            groups: dict[int, list[tuple[int, list[Span], Ints]]] = {}
            for row, index in enumerate(batch):
                pieces = split[index]
                mentions, pairs = choose(index, tags[row, pieces.firsts[:-1]])
                if len(pairs):
                    job = row, [*map(pieces.of, mentions)], pairs
                    groups.setdefault(len(pairs), []).append(job)
            for group in groups.values():
                rows, spans, chosen = map(list, zip(*group, strict=True))
                outputs = self._read_pairs(
                    states[rows], inputs["lengths"][rows], padded(spans, (0, 1)), np.stack(chosen)
                )
                for row, odds, vectors, stance, weights in zip(rows, *outputs, strict=True):
                    by_word = np.add.reduceat(weights, split[batch[row]].firsts, axis=1)[:, :-1]
                    yield batch[row], Reading(odds, vectors, stance, by_word)

    def _read_pairs(
        self, states: Floats, lengths: Ints, mentions: Ints, pairs: Ints
    ) -> list[Floats]:
        inputs = {"states": states, "lengths": lengths, "mentions": mentions}
        step = max(1, self._pairs_per_batch // len(pairs))
        parts: list[list[Floats]] = [
            self._head.run(None, inputs | {"pairs": pairs[:, at : at + step]})
            for at in range(0, pairs.shape[1], step)
        ]
        return [np.concatenate(output, axis=1) for output in zip(*parts, strict=True)]
