"""The tagger's labels: outside, then "begins" for each type, then "continues" for each type."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from relground.text.types import TAGGER_TYPES, Typing
from relground.text.words import Span

Floats = NDArray[np.float32]

_TYPES = len(TAGGER_TYPES)
TAG_COUNT = 1 + 2 * _TYPES

# A type with this share of the tagger's belief is not ruled out.
POSSIBLE = 0.02


def encode_tags(length: int, entities: Mapping[Span, str]) -> list[int]:
    tags = [0] * length
    for (start, end), kind in entities.items():
        begins = 1 + TAGGER_TYPES.index(kind)
        tags[start:end] = [begins] + [begins + _TYPES] * (end - start - 1)
    return tags


def tagged_type(tags: Floats, span: Span) -> Typing:
    """The type of these words, from [words, tags] probabilities; unknown if they are no entity."""
    total = tags[span.start : span.end, 1:].sum(axis=0).tolist()
    shares = {name: total[n] + total[n + _TYPES] for n, name in enumerate(TAGGER_TYPES)}
    belief = sum(total)
    if belief < 0.499 * (span.end - span.start):
        return Typing()
    possible = frozenset(name for name, share in shares.items() if share >= POSSIBLE * belief)
    return Typing((max(shares, key=shares.__getitem__),), possible)


def decode_entities(tags: Floats) -> list[tuple[Span, Typing]]:
    """Entities from [words, tags] probabilities.

    Edges are decided over all types together, so doubt about the type cannot split a name.
    """
    inside = tags[:, 0] < 0.5
    continues = inside & (tags[:, 1 + _TYPES :].sum(axis=1) > tags[:, 1 : 1 + _TYPES].sum(axis=1))
    continues[1:] &= inside[:-1]
    continues[:1] = False
    starts = np.flatnonzero(inside & ~continues)
    ends = np.flatnonzero(inside & ~np.append(continues[1:], False)) + 1
    spans = map(Span, starts.tolist(), ends.tolist())
    return [(span, tagged_type(tags, span)) for span in spans]
