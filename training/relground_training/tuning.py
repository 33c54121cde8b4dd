"""What a dev set decides about a trained bundle: calibration, threshold, and which rules act."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from relground.evaluation import decide, evaluate
from relground.extractor import Extractor
from relground.formats.record import LabelledInstance
from relground.model.bundle import Bundle
from relground.results import Decision
from relground.rules.rule import Rule
from relground.schema import NO_RELATION
from relground_training.calibrate import best_threshold, fit_logistic, log_odds
from relground_training.export import revised


def tuned(
    bundle: Bundle,
    rules: Mapping[Rule, bool],
    dev: Sequence[LabelledInstance],
    terms: Mapping[str, Sequence[str]],
) -> Bundle:
    """Works through the exported bundle, so the figures are those of serving.

    `rules` says of each rule whether it may act.
    """

    def answers(of: Bundle, threshold: float | None = None) -> list[Decision]:
        with Extractor(of) as extractor:
            return decide(extractor, dev, threshold=threshold, terms=terms)

    def judged(decisions: Sequence[Decision]) -> list[bool]:
        return [
            (d.relation or NO_RELATION) == p.relation for d, p in zip(decisions, dev, strict=True)
        ]

    alone = revised(bundle, dict.fromkeys(rules, False))
    raw = answers(alone, 0)
    right = judged(raw)
    calibration = bundle.manifest.calibration
    fitted = fit_logistic([log_odds([d.score for d in raw])], right, calibration.classifier)
    # A dev set too small to show that surer answers are better ones calibrates nothing.
    if fitted[0] > 0:
        calibration = calibration.model_copy(update={"classifier": fitted})
    scores = [decision.score for decision in answers(revised(alone, calibration=calibration), 0)]
    positives = sum(pair.relation != NO_RELATION for pair in dev)
    fields: dict[str, Any] = {
        "calibration": calibration,
        "calibrated": fitted[0] > 0,
        "threshold": best_threshold(scores, right, positives),
    }
    with_rules = answers(revised(bundle, **fields))
    margin: Counter[str] = Counter()
    outcomes = judged(with_rules), judged(answers(revised(alone, **fields)))
    for decision, by_rule, by_classifier in zip(with_rules, *outcomes, strict=True):
        if decision.source == "rule" and decision.rule:
            margin[decision.rule.id] += by_rule - by_classifier
    final = revised(bundle, {r: acts and margin[r.id] >= 0 for r, acts in rules.items()}, **fields)
    with Extractor(final) as extractor:
        return revised(
            final,
            scores=final.manifest.scores | {"dev": asdict(evaluate(extractor, dev, terms=terms))},
        )
