"""What a rule file says about its relations: their types, their reverses, and what to teach."""

from collections.abc import Sequence

import torch

from relground.model.bundle import Relation
from relground.rules.pattern import Pattern
from relground.rules.rule import Rule
from relground.schema import NO_RELATION
from relground.text.types import TAGGER_TYPES
from relground_training.nero.corpus import CorpusPair
from relground_training.network import Item, Network

# A relation is another's reverse if their rules are this similar once one's are swapped.
REVERSE_SIMILARITY = 0.83


def teachable_rules(
    rules: Sequence[Rule], names: Sequence[str], corpus: Sequence[CorpusPair]
) -> list[tuple[Pattern, int]]:
    """Each rule's pattern and class, but for those that would teach the wrong thing.

    The network reads no types. So a rule that asks for a type that the corpus lacks is left out if
    nothing else marks it: it has no words, or those of another relation's rule.
    """
    present = {None, *TAGGER_TYPES, *(name for pair in corpus for name in pair.types)}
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


def relation_of(name: str, rules: Sequence[Rule]) -> Relation:
    """A relation takes the types that its rules ask for, or any type if one of them does."""
    slots = {r.parsed.subject_type for r in rules}, {r.parsed.object_type for r in rules}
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
    vectors = start.predict(items).vectors.cpu().unflatten(0, (-1, 2))
    means = torch.zeros(len(relations) + 1, *vectors.shape[1:])
    means.index_add_(0, torch.tensor([label for _, label in rules]), vectors)
    written, swapped = torch.nn.functional.normalize(means[:-1], dim=-1).unbind(1)
    similarity, nearest = (swapped @ written.T).max(1)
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
