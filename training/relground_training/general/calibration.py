"""Putting the general model's classifier and matcher on one scale, with data it never learnt."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from relground.extractor import Extractor
from relground.model.bundle import Bundle, Calibration
from relground.model.session import Model
from relground.rule_vectors import encode_rules
from relground.rules.rule import Rule
from relground.rules.soft import Group, SoftIndex, features
from relground_training.calibrate import fit_logistic, log_odds
from relground_training.general import datasets
from relground_training.general.documents import GoldDocument
from relground_training.general.labels import CORE
from relground_training.general.sampler import written_patterns
from relground_training.general.sentence import Pair, Sentence, Truth
from relground_training.general.templates import Names, open_relations

RULES_PER_RELATION = 3
PAIRS_PER_RELATION = 60

# A score is a probability only for some mix of text. For each pair that states a rule's relation,
# ours has this many of each other kind.
MIX = {"stated": 1.0, "reversed": 1.0, "near miss": 0.3, "other relation": 6.0, "unrelated": 30.0}


def calibrate(bundle: Bundle, data: Path) -> Calibration:
    return Calibration(classifier=_classifier(bundle, data), matcher=_matcher(bundle, data))


def _classifier(bundle: Bundle, data: Path) -> tuple[float, ...]:
    """On the triples found in raw documents, from well under any threshold in use."""
    documents = [*map(GoldDocument, datasets.redocred_documents(data, "dev"))]
    with Extractor(bundle) as extractor:
        results = extractor.extract([d.text for d in documents], relations=CORE, threshold=0.2)
    judged = [
        (score, fact in document.facts)
        for document, result in zip(documents, results, strict=True)
        for fact, score in document.found(result.triples).items()
    ]
    scores, right = map(np.array, zip(*judged, strict=True))
    return fit_logistic([log_odds(scores)], right, Calibration().classifier)


def unseen_relations(data: Path) -> tuple[dict[str, list[str]], list[tuple[Sentence, Pair]]]:
    """The patterns of the relations kept out of training, and pairs that state or nearly do."""
    names = Names(rng := random.Random(0))
    written = written_patterns(data)
    patterns = {pid: [p.text for p in written[pid]] for pid in sorted(datasets.DEV_PROPERTIES)}
    facts = datasets.property_facts(data, "fewrel", "dev")
    facts += datasets.property_facts(data, "tekgen", "dev")
    sentences = []
    for pid in patterns:
        own = datasets.fact_sentences(fact for fact in facts if fact["pid"] == pid)
        sentences += rng.sample(own, min(PAIRS_PER_RELATION, len(own)))
    for relation in open_relations("dev"):
        patterns[relation.label] = relation.patterns
        templates = relation.templates["sentences"] + relation.templates["near"]
        sentences += [template.filled(names) for template in templates * 2]
    return patterns, [
        (
            sentence,
            next(pair for pair in [*sentence.wrong, *sentence.facts] if _label(sentence, pair)),
        )
        for sentence in sentences
    ]


def _label(sentence: Sentence, pair: Pair) -> str | None:
    return min(sentence.wrong.get(pair) or sentence.labels(pair, Truth.STATED), default=None)


def _matcher(bundle: Bundle, data: Path) -> tuple[float, ...]:
    rng, model = random.Random(0), Model(bundle)
    patterns, pairs = unseen_relations(data)
    gold = datasets.redocred_sentences(datasets.redocred_documents(data, "dev"))
    unrelated = [(s, p) for s in gold for p in s.facts if not s.facts[p] and not s.facts[p[::-1]]]
    pairs += rng.sample(unrelated, 2000)
    readings = model.read_both_ways(
        [(s.words, s.mentions[a], s.mentions[b]) for s, (a, b) in pairs]
    )
    # Two draws of rules for each relation.
    labels = [label for label in patterns for _ in range(2)]
    rules = [
        Rule("", str(draw), text)
        for draw, label in enumerate(labels)
        for text in rng.sample(patterns[label], RULES_PER_RELATION)
    ]
    vectors = (both_ways[0, :-1] for both_ways in encode_rules(model, rules))
    index = SoftIndex().extended(zip((Group.of(r, False) for r in rules), vectors, strict=True))
    similarities = index.similarities(np.vstack([reading.vectors for reading in readings]))
    link = np.concatenate([reading.link for reading in readings])
    columns = [np.broadcast_to(c, similarities.shape).ravel() for c in features(similarities, link)]
    kinds = np.array(
        [_kinds(s, ordered, labels) for s, p in pairs for ordered in (p, p[::-1])]
    ).ravel()
    weights = np.zeros(len(kinds))
    stated = kinds == "stated"
    for kind, share in MIX.items():
        weights[kinds == kind] = share * stated.sum() / (kinds == kind).sum()
    return fit_logistic(columns, stated, Calibration().matcher, weights)


def _kinds(sentence: Sentence, pair: Pair, labels: Sequence[str]) -> list[str]:
    """The pair's kind in `MIX`, for each label."""
    stated, backwards = (sentence.labels(ordered, Truth.STATED) for ordered in (pair, pair[::-1]))
    near = sentence.wrong.get(pair) or sentence.wrong.get(pair[::-1]) or ()
    kinds = dict.fromkeys(near, "near miss") | dict.fromkeys(backwards, "reversed")
    kinds |= dict.fromkeys(stated, "stated")
    return [
        kinds.get(name, "other relation" if stated or backwards else "unrelated") for name in labels
    ]
