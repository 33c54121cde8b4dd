"""What rules would match in a sample, and which answers they would change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from relground import limits
from relground.decision import Verdicts, entity, judged
from relground.results import Entity, Offsets, RuleWarning, Triple
from relground.rulebook import Draft
from relground.rules.index import RuleIndex
from relground.rules.rule import Rule
from relground.run import Budget, Run
from relground.schema import AnyDocument
from relground.scoring import Scorer


@dataclass(frozen=True)
class Match:
    """A pair that one of the previewed rules reaches, whatever the others and the model say."""

    document: int
    subject: Entity
    object: Entity
    sentence: Offsets
    rule: str  # its id
    exact: bool
    score: float


@dataclass(frozen=True)
class Difference:
    document: int
    change: Literal["added", "removed"]
    triple: Triple


@dataclass(frozen=True)
class Preview:
    rules: list[Rule]
    warnings: list[RuleWarning]
    matches: list[Match]
    changes: list[Difference]
    model: str
    rules_version: int


def preview(run: Run, draft: Draft, documents: Sequence[AnyDocument]) -> Preview:
    """`run` has the rules as they are. The text is read once, and scored three ways."""
    manifest, index = run.model.manifest, draft.after
    after = Scorer(manifest, index)
    own = [
        replace(e, rule=replace(e.rule, symmetric=e.rule.relation in index.symmetric))
        for e in draft.entries
    ]
    alone = Scorer(manifest, RuleIndex(index.version, own, index.terms), classifying=False)
    budget = Budget(limits.TRIPLES, "matches and changes", run.shared)
    matches: list[Match] = []
    changes: list[Difference] = []
    for number, verdicts in run.read(documents):
        passage, reading, count = verdicts.passage, verdicts.reading, len(matches) + len(changes)
        matches += _matches(number, alone, judged(alone, passage, reading), run.threshold)
        old, new = (
            {(t.subject, t.relation, t.object): t for t in side.triples(run.threshold)}
            for side in (verdicts, judged(after, passage, reading))
        )
        changes += (Difference(number, "added", t) for key, t in new.items() if key not in old)
        changes += (Difference(number, "removed", t) for key, t in old.items() if key not in new)
        budget.spend(number, len(matches) + len(changes) - count)
    matches.sort(key=lambda one: (-one.score, one.document, one.subject.start, one.object.start))
    changes.sort(key=lambda one: (one.document, one.triple.subject.start, one.triple.object.start))
    rules = [entry.rule for entry in draft.entries]
    return Preview(rules, draft.warnings, matches, changes, run.model.label, index.version)


def _matches(number: int, scorer: Scorer, verdicts: Verdicts, threshold: float) -> Iterator[Match]:
    for one in verdicts.triples(threshold):
        if rule := one.rule:
            yield Match(
                number, one.subject, one.object, one.sentence, rule.id, rule.exact, one.score
            )
    passage = verdicts.passage
    for row, at in verdicts.suppressors.items():
        subject, object_ = (entity(passage, passage.arguments[n]) for n in passage.pairs[row])
        yield Match(number, subject, object_, verdicts.sentence, scorer.index.rules[at].id, True, 1)
