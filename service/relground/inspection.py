"""Why one pair of a document has its answers, or none."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from relground.decision import DIGITS, Occurrence, Verdicts, entity, judged
from relground.errors import within
from relground.mining import pattern_of
from relground.results import Candidate, Entity, Offsets, RuleMatch, Source, WordWeight
from relground.rules.pattern import Pattern
from relground.run import Run
from relground.schema import ExplainRequest, Instance
from relground.text.mentions import locate_pair
from relground.text.types import Typing
from relground.text.words import Words

FINDINGS = 3  # Of the relations that do not hold.
_STATED = 4.0, -80.0  # The stance of a sentence that plainly links two entities.

Outcome = Literal["holds", "under_threshold", "ruled_out_by_type", "denied"]


@dataclass(frozen=True)
class Finding:
    relation: str
    score: float
    source: Source
    rule: RuleMatch | None
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Alignment:
    """The cosine between the encoder's states: a row for each of the rule's words."""

    rule: RuleMatch
    rule_words: list[str]
    similarities: list[list[float]]


@dataclass(frozen=True)
class Inspection:
    subject: Entity
    object: Entity
    sentence: Offsets
    paired: bool  # Whether `extract` tries this pair: both are entities, in one sentence.
    findings: list[Finding]
    suppressed_by: RuleMatch | None
    words: list[WordWeight]
    alignment: Alignment | None  # Of the first finding's rule; columns follow `words`.
    pattern: str | None  # A rule that would match this pair exactly.
    model: str
    rules_version: int


def inspect(run: Run, request: ExplainRequest) -> Inspection:
    pair = _pair(run, request)
    verdicts, passage, row = pair.verdicts, pair.passage, pair.row
    findings = _findings(run, pair)
    rule = findings[0].rule if findings else None
    subject, object_ = (entity(passage, argument) for argument in pair.arguments)
    return Inspection(
        subject,
        object_,
        verdicts.sentence,
        pair.number is None,
        findings,
        verdicts.suppressor(row),
        verdicts.word_weights(row),
        _alignment(run, pair, rule) if rule else None,
        pattern_of(pair, longest=40),
        run.model.label,
        run.scorer.index.version,
    )


def _pair(run: Run, request: ExplainRequest) -> Occurrence:
    """As `extract` reads it or, where that would not pair the two, as `classify` does."""
    document = request.document
    instance = Instance(text=document.text, subject=request.subject, object=request.object)
    ends = locate_pair(Words(document.text), instance)
    core = ends[0].words.through(ends[1].words)
    with within("document"):
        passages = run.reader.of_document(document)[0]
    for _, verdicts in run.judge([one for one in passages if one.span.through(core) == one.span]):
        places = [argument.characters for argument in verdicts.passage.arguments]
        for row, (subject, object_) in enumerate(verdicts.passage.pairs):
            if [places[subject], places[object_]] == [end.characters for end in ends]:
                return Occurrence(verdicts, row, None)
    ((_, verdicts),) = run.judge(run.reader.of_instances([instance])[0])
    return Occurrence(verdicts, 0, 0)


def _findings(run: Run, pair: Occurrence) -> list[Finding]:
    """Those that hold, then the best of the rest, each scored as if nothing stood in its way."""
    passage, reading, row, threshold = pair.passage, pair.reading, pair.row, run.threshold
    untyped = replace(passage, arguments=[replace(a, typing=Typing()) for a in passage.arguments])
    # A denial also weakens the link that the model finds, so both are undone.
    stated = reading._replace(stance=np.where(reading.stance[:, 1:] > 0, _STATED, reading.stance))
    views: dict[Outcome, Verdicts] = {
        "holds": pair.verdicts,
        "denied": judged(run.scorer, passage, stated, run.columns),
        "ruled_out_by_type": judged(run.scorer, untyped, reading, run.columns),
    }
    found: list[tuple[bool, float, Outcome, int]] = []
    for at, value in enumerate(pair.verdicts.values[row].tolist()):
        reaching = (name for name, view in views.items() if view.values[row, at] >= threshold)
        outcome: Outcome = next(reaching, "under_threshold")
        if value >= 0:  # Otherwise it is suppressed.
            score = views.get(outcome, pair.verdicts).values[row, at]
            found.append((outcome != "holds", -score, outcome, int(run.columns[at])))
    findings = []
    for *_, outcome, column in sorted(found)[: FINDINGS + sum(not own[0] for own in found)]:
        one = views.get(outcome, pair.verdicts).candidate(row, column)
        reason = _reason(run, pair, one, outcome)
        score = pair.verdicts.candidate(row, column).score
        findings.append(Finding(one.relation, score, one.source, one.rule, outcome, reason))
    return findings


def _reason(run: Run, pair: Occurrence, one: Candidate, outcome: Outcome) -> str:
    if outcome in ("holds", "under_threshold"):
        side = "reaches" if outcome == "holds" else "is under"
        return f"its score of {one.score:.2f} {side} the threshold of {run.threshold:.2f}"
    lost = f"it would score {one.score:.2f}, but"
    if outcome == "denied":
        return f"{lost} the sentence denies, doubts or asks it"
    known = (own for own in run.model.manifest.relations if own.name == one.relation)
    if one.source == "rule" and one.rule:
        pattern = Pattern.parse(one.rule.pattern)
        wanted = [kind or "anything" for kind in (pattern.subject_type, pattern.object_type)]
    else:
        own = next(known)
        wanted = [
            " or ".join(kinds) or "anything" for kinds in (own.subject_types, own.object_types)
        ]
    given = [argument.typing.name or "an unknown type" for argument in pair.arguments]
    return "{} it goes from {} to {}, and this pair from {} to {}".format(lost, *wanted, *given)


def _alignment(run: Run, pair: Occurrence, rule: RuleMatch) -> Alignment:
    words, subject, object_ = Pattern.parse(rule.pattern).as_sentence()
    ours, theirs = run.model.word_states(words), run.model.word_states(pair.passage.forms)
    words[subject.start], words[object_.start] = "SUBJ", "OBJ"
    return Alignment(rule, words, (ours @ theirs.T).astype(float).round(DIGITS).tolist())
