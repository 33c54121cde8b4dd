"""What rules and labels say about their relations: their types, reverses, and what to teach."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import torch

from relground.errors import LimitExceeded
from relground.model.bundle import Relation
from relground.model.items import Item
from relground.rules.pattern import Pattern
from relground.rules.rule import Rule
from relground.schema import NO_RELATION, NewRule
from relground.text.types import TAGGER_TYPES
from relground_training.network import Network
from relground_training.task import Pair, Task

# A relation is another's reverse if their rules are this similar once one's are swapped.
REVERSE_SIMILARITY = 0.83
SYMMETRY_SIMILARITY = 0.9
MINED_RULES = 30  # For each relation.


def task_of(
    start: Network,
    names: Sequence[str],
    rules: Sequence[Rule],
    mined: Sequence[Rule],
    corpus: list[Pair],
    labelled: list[Pair],
) -> Task:
    relations = [
        relation_of(
            name,
            [rule for rule in rules if rule.relation == name],
            [pair for pair in labelled if pair.label == number],
        )
        for number, name in enumerate(names)
    ]
    teachable = teachable_rules(rules, names, corpus)
    examples = [*teachable, *((rule.parsed, names.index(rule.relation)) for rule in mined)]
    reverses = reverse_classes(start, examples, relations)
    for (label, reverse), _ in reversed(_labelled_both_ways(labelled).most_common()):
        if label < len(names):
            reverses[label] = reverse
    return Task(relations, reverses, corpus, teachable, labelled)


def _labelled_both_ways(pairs: Sequence[Pair]) -> Counter[tuple[int, int]]:
    """How often a pair has one class and its reverse another."""
    labels = {
        (pair.text, *(one.characters for one in pair.arguments)): pair.label or 0 for pair in pairs
    }
    return Counter(
        (label, labels[text, object_, subject])
        for (text, subject, object_), label in labels.items()
        if (text, object_, subject) in labels
    )


def mined_rules(
    labelled: Sequence[Pair], names: Sequence[str], given: Sequence[Rule]
) -> list[Rule]:
    """To explain relations that were given no rule: their labelled pairs' best patterns.

    Those are the ones that mostly have this label, then the frequent, then the short.
    """
    totals = Counter(pair.pattern for pair in labelled)
    ruled = {rule.relation for rule in given}
    mined: dict[str, Rule] = {}
    for label, name in enumerate(names):
        own = Counter(p.pattern for p in labelled if p.pattern and p.label == label)
        ranked = sorted((2 * n <= totals[text], -n, len(text), text) for text, n in own.items())
        best = [text for shared, *_, text in ranked if not shared] or [row[-1] for row in ranked]
        for text in best[:MINED_RULES] if name not in ruled else ():
            with suppress(LimitExceeded):
                rule = Rule.of(NewRule(relation=name, pattern=text))
                mined[rule.key] = rule
    return [*mined.values()]


def teachable_rules(
    rules: Sequence[Rule], names: Sequence[str], corpus: Sequence[Pair]
) -> list[tuple[Pattern, int]]:
    """Each rule's pattern and class, but for those that would teach the wrong thing.

    The network reads no types. So a rule that asks for a type that the corpus lacks is left out if
    nothing else marks it: it has no words, or those of another relation's rule.
    """
    present = {
        None,
        *TAGGER_TYPES,
        *(n for pair in corpus for a in pair.arguments for n in a.typing.confirmed),
    }
    classes = [*names, NO_RELATION]
    labelled = [
        (rule.parsed, classes.index(rule.relation)) for rule in rules if not rule.suppresses
    ]
    usable = {p for p, _ in labelled if {p.subject_type, p.object_type} <= present}
    taken = {(p.wording, p.subject_first): label for p, label in labelled if p in usable}
    kept = [
        (p, label)
        for p, label in labelled
        if p in usable
        or (p.literal_words and taken.get((p.wording, p.subject_first), label) == label)
    ]
    return kept or labelled


def relation_of(name: str, rules: Sequence[Rule], labelled: Sequence[Pair]) -> Relation:
    """It takes the types that its rules ask for and its labelled pairs were given.

    It takes any type if one of those has none. The tagger's guess is none.
    """
    slots = {r.parsed.subject_type for r in rules}, {r.parsed.object_type for r in rules}
    for pair in labelled:
        for kinds, argument in zip(slots, pair.arguments, strict=True):
            typing = argument.typing
            kinds.update([None] if typing.guessed else typing.confirmed)
    subject, object_ = ([] if None in kinds else sorted(map(str, kinds)) for kinds in slots)
    symmetric = any(rule.symmetric for rule in rules)
    return Relation(name=name, subject_types=subject, object_types=object_, symmetric=symmetric)


def reverse_classes(
    start: Network, rules: Sequence[tuple[Pattern, int]], relations: Sequence[Relation]
) -> list[int]:
    """For each relation, the class of its pairs when reversed: mostly "no relation", the last.

    It is the relation itself if symmetric, `R(e2,e1)` for SemEval's `R(e1,e2)`, or one whose rules
    read like its own swapped, as `child_of` does for `parent_of`.
    """
    items = [Item.of_pair(*pattern.as_sentence()).both_ways() for pattern, _ in rules]
    if not items:
        return [len(relations)] * len(relations)
    vectors = start.predict(items).vectors.cpu().unflatten(0, (-1, 2))
    means = torch.zeros(len(relations) + 1, *vectors.shape[1:])
    labels = torch.tensor([label for _, label in rules])
    means.index_add_(0, labels, vectors)
    written, swapped = torch.nn.functional.normalize(means[:-1], dim=-1).unbind(1)
    similarities = swapped @ written.T
    # A mean of active and passive rules is near its own reverse, so symmetry is judged by rule.
    alike = (vectors[:, 0] * vectors[:, 1]).sum(1)
    by_class = alike.new_zeros(len(means)).index_add(0, labels, alike) / labels.bincount(
        minlength=len(means)
    )
    similarities.diagonal().mul_(by_class[:-1] >= SYMMETRY_SIMILARITY)
    for number, own in enumerate(relations):
        for other, their in enumerate(relations):
            if not (
                _overlap(own.subject_types, their.object_types)
                and _overlap(own.object_types, their.subject_types)
            ):
                similarities[number, other] = 0
    similarity, nearest = similarities.max(1)
    names = [relation.name for relation in relations]
    reverses = []
    for number, relation in enumerate(relations):
        stem, direction = relation.name[:-7], relation.name[-7:]
        twin = stem + {"(e1,e2)": "(e2,e1)", "(e2,e1)": "(e1,e2)"}.get(direction, "\0")
        if relation.symmetric:
            reverses.append(number)
        elif twin in names:
            reverses.append(names.index(twin))
        else:
            close = similarity[number] >= REVERSE_SIMILARITY
            reverses.append(int(nearest[number]) if close else len(names))
    return reverses


def _overlap(types: Sequence[str], others: Sequence[str]) -> bool:
    return not types or not others or not {*types}.isdisjoint(others)
