"""A run's report: one HTML page that needs no other file and no network."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from relground import evaluation
from relground.extractor import Extractor
from relground.formats.record import LabelledInstance
from relground.model.bundle import Bundle
from relground.schema import NO_RELATION
from relground.scoring import Part

_STYLE = """body{font:15px/1.5 system-ui,sans-serif;max-width:64rem;margin:2rem auto;padding:0 1rem}
img{max-width:100%}table{border-collapse:collapse}td,th{padding:.1rem .5rem;text-align:right}
th:first-child{text-align:left}tr+tr{border-top:1px solid #ddd}div{overflow-x:auto}"""


class Curves(NamedTuple):
    losses: list[float]
    dev_f1: dict[int, float]  # By step.


class Judged(NamedTuple):
    pairs: Sequence[LabelledInstance]
    description: str
    only: Part | None


def report(
    bundle: Bundle,
    curves: Curves,
    judged: Judged,
    terms: Mapping[str, Sequence[str]],
    seconds: float,
) -> str:
    manifest = bundle.manifest
    with Extractor(bundle, only=judged.only) as extractor:
        forced = evaluation.decide(extractor, judged.pairs, threshold=0, terms=terms)
    gold = [pair.relation or NO_RELATION for pair in judged.pairs]
    answers = [one.relation if one.score >= manifest.threshold else None for one in forced]
    facts = manifest.training | {"minutes": round(seconds / 60, 1), "threshold": manifest.threshold}
    facts |= {"calibrated": manifest.calibrated, "precision": manifest.precision}
    ranked = sorted(
        (d.score, d.relation == g) for d, g in zip(forced, gold, strict=True) if d.relation
    )
    positives = sum(name != NO_RELATION for name in gold)
    title = escape(f"Training report: {manifest.name}")
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{_STYLE}</style>
<h1>{title}</h1>
<p>{escape(", ".join(f"{name}: {value}" for name, value in facts.items()))}</p>
<p>Scored on {len(gold)} pairs: {escape(judged.description)}.</p>
{_plots(curves, ranked[::-1], positives, manifest.threshold)}
<h2>Scores by relation</h2>{_scores(evaluation.score(gold, answers))}
<h2>Confusion matrix</h2><p>A row is a label, and a column an answer.</p>
{_confusions(gold, [answer or NO_RELATION for answer in answers])}
</html>
"""


def _plots(
    curves: Curves, ranked: Sequence[tuple[float, bool]], positives: int, threshold: float
) -> str:
    figure = Figure((11, 3.2), layout="constrained")
    loss, dev, trade = figure.subplots(1, 3)
    window = max(1, len(curves.losses) // 40)
    means = np.convolve(curves.losses, np.ones(window) / window, "valid")
    loss.plot(np.arange(len(means)) + window, means)
    loss.set(title="Training loss", xlabel="step")
    dev.plot([*curves.dev_f1], [*curves.dev_f1.values()], marker="o")
    dev.set(title="Dev F1 after each round" if curves.dev_f1 else "No dev set", xlabel="step")
    right = np.cumsum([is_right for _, is_right in ranked])
    recall, precision = right / max(positives, 1), right / np.arange(1, len(right) + 1)
    # No threshold parts equal scores, such as those of exact matches.
    last_of_equals = np.flatnonzero(np.diff([score for score, _ in ranked], append=-1))
    trade.plot(recall[last_of_equals], precision[last_of_equals])
    if kept := sum(score >= threshold for score, _ in ranked):
        trade.plot(recall[kept - 1], precision[kept - 1], "o", label=f"threshold {threshold}")
        trade.legend(loc="lower left")
    trade.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    trade.set(xlim=(0, 1.02), ylim=(0, 1.02))
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<img alt="Learning curves, and precision against recall" src="{source}">'


def _scores(result: evaluation.Evaluation) -> str:
    rows = [
        [
            _cell(name, "th"),
            *(_cell(f"{x:.3f}") for x in (s.precision, s.recall, s.f1)),
            _cell(s.support),
        ]
        for name, s in [*result.relations.items(), ("all (micro)", result)]
    ]
    return _table(["relation", "precision", "recall", "F1", "support"], rows)


def _confusions(gold: Sequence[str], answers: Sequence[str]) -> str:
    names = sorted({*gold, *answers}, key=lambda name: (name == NO_RELATION, name))
    counts, totals = Counter(zip(gold, answers, strict=True)), Counter(gold)

    def shaded(label: str, answer: str) -> str:
        count = counts[label, answer]
        colour = "40 160 90" if label == answer else "220 70 50"
        share = (count / max(totals[label], 1)) ** 0.5
        return f'<td style="background:rgb({colour}/{0.7 * share:.2f})">{count or ""}</td>'

    rows = [
        [_cell(f"{number}. {label}", "th"), *(shaded(label, answer) for answer in names)]
        for number, label in enumerate(names, 1)
    ]
    return _table(["", *range(1, len(names) + 1)], rows)


def _cell(value: object, tag: str = "td") -> str:
    return f"<{tag}>{escape(str(value))}</{tag}>"


def _table(header: Sequence[object], rows: Sequence[Sequence[str]]) -> str:
    lines = [[_cell(name, "th") for name in header], *rows]
    return f"<div><table>{''.join('<tr>' + ''.join(cells) for cells in lines)}</table></div>"
