"""From a caller's text to passages: the stretches that the encoder reads, with their pairs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from relground import limits
from relground.errors import within
from relground.model.graphs import Reading
from relground.model.pieces import Ints
from relground.model.session import Model
from relground.model.tags import Floats, decode_entities, tagged_type
from relground.schema import AnyInstance, Document
from relground.text.mentions import Argument, locate, locate_pair
from relground.text.sentences import overlapping_windows, split_sentences, window_around
from relground.text.terms import TermIndex, find_terms
from relground.text.tokens import text_instance
from relground.text.types import TAGGER_TYPES, Typing
from relground.text.words import Span, Words


@dataclass
class Passage:
    """Spans count the words of the whole text."""

    words: Words
    span: Span
    arguments: list[Argument]
    sentence: Span
    # Rows `2n` and `2n + 1` are the two orders of one pair of arguments.
    pairs: list[tuple[int, int]] = field(default_factory=list)
    tagging: bool = False  # The tagger's entities are still to be added.
    # Pairs are still to be made, of all arguments but those that both end by this word.
    pair_past: int | None = None
    typed: bool = False  # The tagger has been asked about these arguments already.

    @property
    def forms(self) -> list[str]:
        return self.words.forms[self.span.start : self.span.end]

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return self.words.keys[self.span.start : self.span.end]

    @property
    def least_pairs(self) -> int:
        """The ordered pairs that its arguments are about to make, before the tagger adds any."""
        count = len(self.arguments)
        old = sum(argument.words.end <= (self.pair_past or 0) for argument in self.arguments)
        return count * (count - 1) - old * (old - 1)

    def local(self, argument: Argument) -> Span:
        return argument.words.shifted(-self.span.start)

    def take_tags(self, tags: Floats) -> tuple[list[Span], Ints]:
        """Complete the arguments and their types from the tagger, and give the pairs to read."""
        if not self.typed:
            start = self.span.start
            self.arguments = _with_tags(self.words, self.arguments, tags, start, self.tagging)
        if self.pair_past is not None:
            for (a, first), (b, second) in combinations(enumerate(self.arguments), 2):
                is_new = max(first.words.end, second.words.end) > self.pair_past
                if is_new and not first.characters.overlaps(second.characters):
                    self.pairs += (a, b), (b, a)
        return [*map(self.local, self.arguments)], np.array(self.pairs, np.int64).reshape(-1, 2)


def _with_tags(
    words: Words, arguments: list[Argument], tags: Floats, start: int, tagging: bool
) -> list[Argument]:
    """`tags` has a row for each word from `start` on."""
    typed = []
    for argument in arguments:
        typing = argument.typing
        if typing.name not in TAGGER_TYPES:
            tagged = tagged_type(tags, argument.words.shifted(-start))
            broad = tagged.possible or frozenset(TAGGER_TYPES)
            typing = typing._replace(broad=broad) if typing.name else tagged._replace(guessed=True)
        typed.append(Argument(argument.characters, argument.words, typing))
    if not tagging:
        return typed
    taken = {word for argument in arguments for word in range(*argument.words)}
    for local, typing in decode_entities(tags):
        span = local.shifted(start)
        if taken.isdisjoint(range(*span)):
            typed.append(Argument(words.characters(span), span, typing))
    return sorted(typed, key=lambda argument: argument.characters)


class Reader:
    def __init__(self, model: Model, terms: Sequence[TermIndex]) -> None:
        self._model = model
        self._window = model.manifest.window
        self._longest = model.manifest.longest
        self._terms = terms

    def read(self, passages: Sequence[Passage]) -> Iterator[tuple[int, Reading]]:
        """Run the model, which completes each passage, and yield those that have pairs."""
        words = [passage.forms for passage in passages]
        return self._model.read(words, lambda n, tags: passages[n].take_tags(tags))

    def of_instances(
        self, instances: Sequence[AnyInstance], start: int = 0
    ) -> tuple[list[Passage], list[list[int]]]:
        """Passages, and for each the instances that its pairs stand for, numbered from `start`.

        Pairs in one sentence share a passage, and so one pass of the encoder.
        """
        texts: dict[str, _Text] = {}
        open_passages: dict[tuple[str, Span], int] = {}
        passages: list[Passage] = []
        owners: list[list[int]] = []
        for number, given in enumerate(instances, start):
            with within("instances", number):
                instance = text_instance(given)
                if instance.text not in texts:
                    texts[instance.text] = _Text(instance.text, self._terms)
                text = texts[instance.text]
                subject, object_ = map(text.typed, locate_pair(text.words, instance))
                span = self._around(text, subject.words.through(object_.words))
            at = open_passages.get((instance.text, span))
            if at is None or len(passages[at].arguments) >= limits.ENTITIES_PER_WINDOW:
                at = open_passages[instance.text, span] = len(passages)
                passages.append(Passage(text.words, span, [], span))
                owners.append([])
            passage = passages[at]
            first = len(passage.arguments)
            passage.arguments += subject, object_
            passage.pairs += (first, first + 1), (first + 1, first)
            owners[at].append(number)
        return passages, owners

    def _around(self, text: "_Text", core: Span) -> Span:
        """The sentences that hold `core`, or as much of them around it as a window takes."""
        starts = text.sentence_starts
        first, last = bisect_right(starts, core.start) - 1, bisect_left(starts, core.end)
        start = max(starts[first], core.start - self._window)
        end = min(starts[last], core.end + self._window)
        sizes = self._model.sizes(text.words.forms[start:end])
        if sum(sizes) <= self._window:
            return Span(start, end)
        core = core.shifted(-start)
        width = sum(sizes[slice(*core)])
        what = "word pieces from one mention to the other"
        limits.refuse_past(self._longest, width, what, "give mentions of one sentence")
        room = min(self._longest, max(self._window, width + self._window // 4))
        return window_around(sizes, core, room).shifted(start)

    def of_document(self, document: Document) -> tuple[list[Passage], list[Passage]]:
        """The passages to read, and those whose arguments, once read, are the entities."""
        text = _Text(document.text, self._terms)
        words, tagging = text.words, document.entities is None
        given = [
            Argument(words.characters(span), span, Typing.certain(types))
            for span, types in (text.terms.items() if tagging else ())
        ]
        for number, mention in enumerate(document.entities or ()):
            with within("entities", number):
                given.append(text.typed(locate(words, mention)))
        placed = _Sorted(given)
        to_read, holders = [], []
        for sentence in split_sentences(words, (argument.words for argument in given)):
            arguments = placed.inside(sentence)
            if not tagging and not arguments:
                continue
            sizes = self._model.sizes(words.forms[slice(*sentence)])
            passage = Passage(words, sentence, arguments, sentence, [], tagging, sentence.start)
            holders.append(passage)
            to_read += [passage] if sum(sizes) <= self._window else self._windows(passage, sizes)
        crowd = max((len(passage.arguments) for passage in to_read), default=0)
        what = "entities in one stretch of a sentence"
        limits.refuse_past(limits.ENTITIES_PER_WINDOW, crowd, what, "send fewer", "entities")
        return to_read, holders

    def _windows(self, whole: Passage, sizes: list[int]) -> list[Passage]:
        """Tag a long sentence through windows, then give each pair to the first that holds it."""
        words, start = whole.words, whole.span.start
        windows = overlapping_windows(sizes, self._window)
        spans = [window.shifted(start) for window in windows]
        # Each word takes its tags from the window in whose middle it stands.
        seams = [0, *((a.end + b.start) // 2 for a, b in pairwise(windows)), len(sizes)]
        tagged = self._model.tags([words.forms[slice(*span)] for span in spans])
        parts = zip(tagged, windows, pairwise(seams), strict=True)
        tags = np.vstack([own[low - w.start : high - w.start] for own, w, (low, high) in parts])
        whole.arguments = _with_tags(words, whole.arguments, tags, start, whole.tagging)
        found = _Sorted(whole.arguments)
        previous_ends = [start, *(span.end for span in spans)]
        passages = [
            Passage(words, span, found.inside(span), whole.sentence, pair_past=past, typed=True)
            for span, past in zip(spans, previous_ends, strict=False)
        ]
        return [passage for passage in passages if len(passage.arguments) > 1]


class _Text:
    def __init__(self, text: str, terms: Sequence[TermIndex]) -> None:
        self.words = Words(text)
        self.terms = find_terms(self.words, terms)

    @cached_property
    def sentence_starts(self) -> list[int]:
        return [*(sentence.start for sentence in split_sentences(self.words)), len(self.words)]

    def typed(self, argument: Argument) -> Argument:
        """A mention with no type takes that of the term that it is."""
        if argument.typing.name is None and argument.words in self.terms:
            return replace(argument, typing=Typing.certain(self.terms[argument.words]))
        return argument


class _Sorted:
    """Arguments in the order of the text, each span and type once."""

    def __init__(self, arguments: Sequence[Argument]) -> None:
        self.arguments = sorted(dict.fromkeys(arguments), key=lambda one: one.characters)
        self._starts = [argument.words.start for argument in self.arguments]

    def inside(self, span: Span) -> list[Argument]:
        low, high = (bisect_left(self._starts, edge) for edge in span)
        return [one for one in self.arguments[low:high] if one.words.end <= span.end]
