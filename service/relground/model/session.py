"""A bundle's model: one network, or a classifier beside a borrowed tagger and matcher."""

from collections.abc import Iterator, Sequence
from itertools import islice

import joblib
import numpy as np

from relground.model.backends import BackendName, Device, open_backend
from relground.model.batching import Lanes
from relground.model.bundle import CLASSIFIER, Bundle
from relground.model.clock import Clock
from relground.model.graphs import ChoosePairs, Graphs, Reading
from relground.model.items import Item
from relground.model.pieces import Ints
from relground.model.tags import Floats
from relground.text.words import Span

_CLASSIFIER_PASSAGES = 64  # Read by a separate classifier at a time.


class Model:
    def __init__(
        self,
        bundle: Bundle,
        threads: int | None = None,
        device: Device = "auto",
        backend: BackendName = "onnx",
    ) -> None:
        self.manifest, self.label, self.clock = bundle.manifest, bundle.label, Clock()
        self.backend = open_backend(bundle, backend, device)
        # Unlike the system's count, joblib's heeds a container's CPU quota.
        self.threads = threads or int(joblib.cpu_count())
        lanes = Lanes(self.threads)
        self._main = Graphs(
            bundle, "", bundle.manifest.special_tokens, self.backend, lanes, self.clock
        )
        self._classifier: Graphs | None = None
        self._masked = False
        # A vector ends with this many numbers from the classifier's own matcher.
        self.own_matcher = 0
        if own := bundle.manifest.classifier:
            self._classifier = Graphs(
                bundle, CLASSIFIER, own.special_tokens, self.backend, lanes, self.clock
            )
            self._masked, self.own_matcher = own.masked, own.matcher_size

    def sizes(self, words: Sequence[str]) -> list[int]:
        """The most word pieces that each word takes."""
        sizes = self._main.vocabulary.sizes(words)
        if not self._classifier:
            return sizes
        return [*map(max, sizes, self._classifier.vocabulary.sizes(words))]

    def word_states(self, words: Sequence[str]) -> Floats:
        return self._main.word_states(words)

    def tags(self, passages: Sequence[Sequence[str]]) -> list[Floats]:
        """The tagger's probabilities [words, tags] for each passage."""
        found: dict[int, Floats] = {}

        def keep(index: int, tags: Floats) -> tuple[list[Span], Ints]:
            found[index] = tags
            return [], np.zeros((0, 2), np.int64)

        list(self._main.read(passages, keep))
        return [found[index] for index in range(len(passages))]

    def read(
        self, passages: Sequence[Sequence[str]], choose: ChoosePairs, budget: int | None = None
    ) -> Iterator[tuple[int, Reading]]:
        """The index and the reading of each passage that has pairs, in no set order."""
        if not self._classifier:
            yield from self._main.read(passages, choose, budget)
            return
        items: dict[int, Item] = {}

        def remember(index: int, tags: Floats) -> tuple[Sequence[Span], Ints]:
            mentions, pairs = choose(index, tags)
            items[index] = Item(passages[index], mentions, pairs.tolist())
            return mentions, pairs

        readings = self._main.read(passages, remember, budget)
        while part := dict(islice(readings, _CLASSIFIER_PASSAGES)):
            classified = self._classify(self._classifier, [*map(items.pop, part)], budget)
            for (index, borrowed), own in zip(part.items(), classified, strict=True):
                vectors = np.hstack([borrowed.vectors, own.vectors[:, : self.own_matcher]])
                yield index, own._replace(vectors=vectors, stance=borrowed.stance)

    def _classify(
        self, graphs: Graphs, items: Sequence[Item], budget: int | None
    ) -> Iterator[Reading]:
        by_item = [item.masked() if self._masked else [item] for item in items]
        views = [view for own in by_item for view in own]
        words = [view.words for view in views]
        found = dict(
            graphs.read(words, lambda n, _: (views[n].mentions, np.array(views[n].pairs)), budget)
        )
        in_order = map(found.pop, range(len(views)))
        for own in by_item:
            yield Reading(*map(np.vstack, zip(*islice(in_order, len(own)), strict=True)))

    def read_both_ways(
        self, sentences: Sequence[tuple[Sequence[str], Span, Span]], budget: int | None = None
    ) -> list[Reading]:
        """For each (words, subject, object): that pair in row 0, and its reverse in row 1."""
        pairs = np.array([[0, 1], [1, 0]])
        passages = [words for words, *_ in sentences]
        found = dict(self.read(passages, lambda index, _: (sentences[index][1:], pairs), budget))
        return [found[index] for index in range(len(sentences))]
