"""What each rule matches in a corpus, where rules disagree, and how often they are right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from relground.corpus import occurrences
from relground.extractor import Extractor
from relground.formats.corpus import Corpus
from relground.results import RuleWarning
from relground.rules.rule import Rule
from relground.schema import NO_RELATION


@dataclass
class RuleCoverage:
    id: str
    relation: str
    pattern: str
    matches: int = 0  # Pairs that it matches exactly.
    held_back: int = 0  # Pairs with its words, but with another type or a denial.
    nearest: int = 0  # Pairs that no rule matches exactly, and that it gives softly.
    labelled: int = 0  # Of its matches.
    right: int = 0
    precision: float | None = None
    example: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Conflict:
    """Two rules of different relations that match the same pairs."""

    rules: tuple[str, str]
    pairs: int
    example: str


@dataclass(frozen=True)
class Coverage:
    pairs: int
    matched: int
    rules: list[RuleCoverage]
    conflicts: list[Conflict]


def check_rules(
    extractor: Extractor, rules: Sequence[Rule], warnings: Sequence[RuleWarning], corpus: Corpus
) -> Coverage:
    """`rules` are those posted to `extractor`, and `warnings` what posting them gave."""
    scorer = extractor.scorer()
    index, threshold = scorer.index, extractor.manifest.threshold
    found = {rule.id: RuleCoverage(rule.id, rule.relation, rule.pattern) for rule in rules}
    for warning in warnings:
        found[warning.rule].warnings.append(warning.message)
    ours = {number for number, entry in enumerate(index.entries) if entry.from_user}
    relations = sorted({rule.relation for rule in rules} - {NO_RELATION})
    conflicts: dict[tuple[str, str], Conflict] = {}
    pairs = matched = 0
    for pair in occurrences(extractor, scorer, corpus, relations):
        passage, row = pair.passage, pair.row
        spans = map(passage.local, pair.arguments)
        worded = ours.intersection(index.exact_acting.matches(passage.keys, *spans))
        exact = worded.intersection(
            scorer.exact_matches(index.exact_acting, passage, pair.reading, row)
        )
        pairs, matched = pairs + 1, matched + bool(exact)
        for number in worded - exact:
            found[index.rules[number].id].held_back += 1
        label = None if pair.number is None else corpus.instances[pair.number].relation
        matching = [index.rules[number] for number in sorted(exact)]
        for rule in matching:
            own = found[rule.id]
            own.matches += 1
            own.example = own.example or pair.marked()
            if label:
                own.labelled += 1
                own.right += (
                    label not in rule.suppresses if rule.suppresses else label == rule.relation
                )
                own.precision = own.right / own.labelled
        for one, other in combinations(matching, 2):
            if _disagree(one, other):
                ids = one.id, other.id
                conflicts.setdefault(ids, Conflict(ids, 0, pair.marked())).pairs += 1
        if threshold <= pair.verdicts.values[row].max(initial=0) < 1:
            best = pair.verdicts.best(row, threshold, None)
            if best.source == "rule" and best.rule and best.rule.id in found:
                found[best.rule.id].nearest += 1
    worst_first = sorted(conflicts.values(), key=lambda conflict: -conflict.pairs)
    return Coverage(pairs, matched, [*found.values()], worst_first)


def _disagree(one: Rule, other: Rule) -> bool:
    """A rule that suppresses some relations disagrees with those only."""
    return one.relation != other.relation and all(
        b.relation in a.suppresses for a, b in ((one, other), (other, one)) if a.suppresses
    )
