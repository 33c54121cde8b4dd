"""Sentences, and the windows through which a long one is read. All spans here count words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import sentencex

from relground.text.words import Span, Words


def split_sentences(words: Words, keep_whole: Iterable[Span] = ()) -> list[Span]:
    """Sentences that cover every word. No break falls inside a span of `keep_whole`."""
    found = sentencex.get_sentence_boundaries("en", words.text)
    breaks = {bisect_left(words.starts, sentence["start_index"]) for sentence in found}
    done = 0
    for start, end in sorted(keep_whole):
        breaks.difference_update(range(max(start + 1, done), end))
        done = max(done, end)
    return [Span(*edges) for edges in pairwise(sorted(breaks | {0, len(words)}))]


def overlapping_windows(sizes: Sequence[int], window: int) -> list[Span]:
    """Runs of words of at most `window` pieces. A run of half that lies wholly within one."""
    edges = [0, *accumulate(sizes)]
    windows: list[Span] = []
    start = 0
    while True:
        end = max(start + 1, bisect_right(edges, edges[start] + window) - 1)
        windows.append(Span(start, end))
        if end >= len(sizes):
            return windows
        # The first run that this window misses ends with word `end`.
        start = max(start + 1, min(end, bisect_left(edges, edges[end + 1] - window // 2)))


def window_around(sizes: Sequence[int], core: Span, window: int) -> Span:
    """`core`, with as many words on both sides as fit in `window` pieces."""
    start, end = core
    room = window - sum(sizes[start:end])
    while True:
        before = room
        if start > 0 and sizes[start - 1] <= room:
            start -= 1
            room -= sizes[start]
        if end < len(sizes) and sizes[end] <= room:
            room -= sizes[end]
            end += 1
        if room == before:
            return Span(start, end)
