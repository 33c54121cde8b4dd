"""Ways to vary a sentence, so that a few labels teach more than their own words."""

import random
from collections.abc import Sequence

from relground.model.items import Item
from relground.rules.pattern import Pattern
from relground.text.words import PLACEHOLDER, Span

# Words kept on either side of a pair. Short stretches train twice as fast, and show where to look.
NEAR, FAR = (0, 1, 2, 3, 5, 8), (2, 4, 8, 40, 40)
HIDDEN = 0.5  # Of the words between, where they are blurred.
_DENIALS = ("not", "never", "did not", "does not", "is not", "may", "no longer", "has never")


def cropped(item: Item, before: int, after: int) -> Item:
    """`item` has two mentions."""
    core = item.mentions[0].through(item.mentions[1])
    start = max(0, core.start - before)
    mentions = [mention.shifted(-start) for mention in item.mentions]
    return Item(item.words[start : core.end + after], mentions, item.pairs)


def varied(
    item: Item, rng: random.Random, margins: Sequence[int], blur: float, anonymity: float
) -> Item:
    """Cropped, and by these chances with much of the wording between, or one mention, hidden.

    Otherwise one of the two explains every label, and nothing is learned from the other, which is
    what leads to new wordings and new entities.
    """
    item = cropped(item, rng.choice(margins), rng.choice(margins))
    first, second = sorted(item.mentions)
    chance = rng.random()
    hidden: Sequence[int] = ()
    if chance < blur:
        hidden = [at for at in range(first.end, second.start) if rng.random() < HIDDEN]
    elif chance < blur + anonymity:
        hidden = range(*rng.choice(item.mentions))
    words = [PLACEHOLDER if at in hidden else word for at, word in enumerate(item.words)]
    return Item(words, item.mentions, item.pairs)


def with_mention(item: Item, end: int, words: Sequence[str]) -> Item:
    """With these words in place of one of its two mentions."""
    old = item.mentions[end]
    if old.overlaps(item.mentions[1 - end]):
        return item
    growth = len(words) - (old.end - old.start)
    mentions = [one.shifted(growth) if one.start >= old.end else one for one in item.mentions]
    mentions[end] = Span(old.start, old.end + growth)
    return Item([*item.words[: old.start], *words, *item.words[old.end :]], mentions, item.pairs)


def denied(item: Item, rng: random.Random) -> Item:
    first, added = min(item.mentions), rng.choice(_DENIALS).split()
    words = [*item.words[: first.end], *added, *item.words[first.end :]]
    mentions = [one if one.start < first.end else one.shifted(len(added)) for one in item.mentions]
    return Item(words, mentions, item.pairs)


def with_stray_pair(item: Item, rng: random.Random) -> Item:
    """With a third pair, in which one mention is some other long word, if there is one."""
    near = [Span(start - 2, end + 2) for start, end in item.mentions]
    spans = [Span(at, at + 1) for at, word in enumerate(item.words) if len(word) > 3]
    spans = [span for span in spans if not any(map(span.overlaps, near))]
    if not spans:
        return item
    stray = rng.choice([(0, 2), (2, 1)])
    return Item(item.words, [*item.mentions, rng.choice(spans)], [*item.pairs, stray])


def as_sentence(pattern: Pattern) -> Item:
    return Item.of_pair(*pattern.as_sentence()).both_ways()


def in_context(pattern: Pattern, host: Item) -> Item:
    """A rule's words set around the entities of a real sentence, in place of its own."""
    first, second = sorted(host.mentions)
    words, *slots = pattern.as_sentence()
    one, two = (slot.start for slot in sorted(slots))
    before = [*host.words[max(0, first.start - 2) : first.start], *words[:one]]
    opening, closing = host.words[slice(*first)][:8], host.words[slice(*second)][:8]
    middle = [*before, *opening, *words[one + 1 : two]]
    spans = [Span(0, len(opening)).shifted(len(before)), Span(0, len(closing)).shifted(len(middle))]
    after = [*words[two + 1 :], *host.words[second.end : second.end + 2]]
    subject, object_ = spans if pattern.subject_first else spans[::-1]
    return Item.of_pair([*middle, *closing, *after], subject, object_).both_ways()
