"""One space of labels over all data sets: our relations, and the properties that are not ours."""

import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

from relground.model.bundle import Relation
from relground_training.general.sentence import Pair, Sentence, Truth

WRITTEN = Path(__file__).parent / "written"


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _directed(label: str) -> tuple[str, bool]:
    return label.removeprefix("~"), label.startswith("~")


def _turned(pair: Pair, reverse: bool) -> Pair:
    return (pair[1], pair[0]) if reverse else pair


_TABLE = read_toml(WRITTEN / "relations.toml")
RELATIONS = {
    name: Relation(
        name=name,
        subject_types=entry["subject"],
        object_types=entry["object"],
        symmetric=entry.get("symmetric", False),
    )
    for name, entry in _TABLE["relations"].items()
}
CORE = [name for name, entry in _TABLE["relations"].items() if entry.get("core")]

_SYNONYMS = _TABLE["synonyms"] | {
    label: name for name, entry in _TABLE["relations"].items() for label in entry.get("same", [])
}
_RENAMED = {_directed(label)[0]: (name, _directed(label)[1]) for label, name in _SYNONYMS.items()}
_NARROWER = {name: entry.get("narrower", []) for name, entry in _TABLE["relations"].items()}
BROADER = {label: name for name, labels in _NARROWER.items() for label in labels}
_OVERLAPS: dict[str, set[tuple[str, bool]]] = defaultdict(set)
for _group in _TABLE["overlapping"]:
    for _label, _reverse in map(_directed, _group):
        _OVERLAPS[_label] |= {(other, back != _reverse) for other, back in map(_directed, _group)}


def renamed(label: str) -> tuple[str, bool]:
    """Our name for a label, and whether it reads the other way round."""
    name, reverse = _directed(label)
    name, again = _RENAMED.get(name, (name, False))
    return name, reverse != again


def fits(relation: str, subject_type: str | None, object_type: str | None) -> bool:
    known = RELATIONS[relation]
    return subject_type in (None, *known.subject_types) and object_type in (
        None,
        *known.object_types,
    )


def add_fact(sentence: Sentence, pair: Pair, label: str, truth: Truth) -> None:
    """Record a fact under our name for it. The reversed pair becomes one of the sentence's too."""
    label, reverse = renamed(label)
    pair = _turned(pair, reverse)
    symmetric = label in RELATIONS and RELATIONS[label].symmetric
    for ordered in (pair, pair[::-1]):
        facts = sentence.facts.setdefault(ordered, {})
        if (ordered == pair or symmetric) and facts.get(label, Truth.UNSURE) is Truth.UNSURE:
            facts[label] = truth


def infer_facts(sentence: Sentence, labelled: frozenset[str]) -> None:
    """Add what the facts imply, and what they leave open. `labelled` labels are given in full."""
    given = [(p, label, t) for p, facts in sentence.facts.items() for label, t in facts.items()]
    for pair, label, truth in given:
        if label in BROADER:
            add_fact(sentence, pair, BROADER[label], truth)
    for pair, label, truth in given:
        open_labels = {(other, False) for other in _NARROWER.get(label, [])}
        if truth is not Truth.DENIED:
            open_labels |= {entry for entry in _OVERLAPS[label] if entry[0] not in labelled}
        for other, reverse in open_labels:
            sentence.facts[_turned(pair, reverse)].setdefault(other, Truth.UNSURE)
    for pair, facts in sentence.facts.items():
        types = [(sentence.entities or {}).get(sentence.mentions[index]) for index in pair]
        for label in facts.keys() & RELATIONS.keys():
            if not fits(label, *types):
                facts[label] = Truth.UNSURE
