"""A corpus's frequent patterns, as candidates for rules."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from relground.decision import Occurrence
from relground.results import MinedPattern
from relground.rules.pattern import Pattern, pattern_text
from relground.rules.stems import stemmed

WORDS_BETWEEN = 12


@dataclass
class _Group:
    patterns: Counter[str] = field(default_factory=Counter)
    # For each pattern, its shortest sentence among those that do not deny it.
    examples: dict[str, tuple[bool, int, str]] = field(default_factory=dict)
    # The model's answers: a relation, and whether it holds with the roles exchanged.
    answers: Counter[tuple[str, bool]] = field(default_factory=Counter)


def pattern_of(pair: Occurrence, longest: int = WORDS_BETWEEN) -> str | None:
    """The words from one mention to the other, with typed slots; None if they are too many."""
    subject, object_ = pair.arguments
    first, second = sorted([subject.words, object_.words])
    if not 0 <= second.start - first.end <= longest:
        return None
    spans = subject.words.shifted(-first.start), object_.words.shifted(-first.start)
    # A type that cannot stand in a slot, such as "C++", is left off.
    types = [
        name if (name := a.typing.name) and name.isidentifier() else None for a in pair.arguments
    ]
    return pattern_text(pair.passage.words.keys[first.start : second.end], *spans, types)


def mine(pairs: Iterable[Occurrence], threshold: float, min_count: int) -> list[MinedPattern]:
    """The groups of near-duplicate patterns, most frequent first.

    A relation is suggested where the model gives it for more than half of a group's pairs.
    """
    groups: dict[object, _Group] = {}
    for pair in pairs:
        subject, object_ = pair.arguments
        from_text = pair.number is None
        if (from_text and object_.words < subject.words) or not (text := pattern_of(pair)):
            continue
        first, second = sorted([subject.words, object_.words])
        stems = stemmed(pair.passage.words.keys[first.end : second.start])
        key = stems, first == subject.words, subject.typing.name, object_.typing.name
        group = groups.setdefault(key, _Group())
        group.patterns[text] += 1
        rank = bool(pair.reading.stance[pair.row, 1] > 0), len(pair.passage.keys)
        example = *rank, pair.marked()
        group.examples[text] = min(example, group.examples.get(text, example))
        rows = [pair.row, pair.row ^ 1] if from_text else [pair.row]
        values = pair.verdicts.values[rows]
        way, column = divmod(int(values.argmax()), values.shape[1])
        if values[way, column] >= threshold:
            group.answers[pair.verdicts.names[column], bool(way)] += 1
    found = (_candidate(group) for group in groups.values() if group.patterns.total() >= min_count)
    return sorted(found, key=lambda one: (-one.count, one.pattern))


def _candidate(group: _Group) -> MinedPattern:
    count = group.patterns.total()
    patterns = sorted(group.patterns, key=lambda text: (-group.patterns[text], text))
    example, suggestion = group.examples[patterns[0]][-1], ""
    for (relation, swapped), votes in group.answers.items():
        if 2 * votes > count:
            suggestion = relation
            patterns = [Pattern.parse(p).swapped().text if swapped else p for p in patterns]
    return MinedPattern(patterns[0], count, suggestion, example, patterns[1:])
