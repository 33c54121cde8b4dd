"""`relground train nero`: from files to a bundle."""

import copy
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from relground.errors import InvalidInput, naming
from relground.extractor import Extractor
from relground.formats.instances import LabelledInstance, read_instances
from relground.formats.rules import read_rules
from relground.model.bundle import MANIFEST, Bundle, Calibration, Precision, Relation
from relground.rules.rule import Rule
from relground.schema import NO_RELATION
from relground_training.calibrate import best_threshold
from relground_training.export import (
    ParityError,
    check_destination,
    make_bundle,
    revised,
    write_bundle,
)
from relground_training.graphs import rebuild_network
from relground_training.loop import best_device, say, seed_everything
from relground_training.nero.corpus import CorpusPair, ground
from relground_training.nero.fit import Trainer
from relground_training.nero.relations import relation_of, reverse_classes, teachable_rules
from relground_training.network import Network
from relground_training.tuning import tuned

FEWEST_STEPS, MOST_STEPS, PAIRS_PER_STEP = 140, 840, 8


def train_nero(
    corpus_file: Path,
    rules_file: Path,
    out: Path,
    dev_file: Path | None = None,
    seed: int = 0,
    encoder: str | None = None,
    steps: int | None = None,
    precision: Precision | None = None,
) -> None:
    check_destination(out)
    new_rules = read_rules(rules_file)
    rules = list({rule.key: rule for rule in map(Rule.of, new_rules)}.values())
    names = sorted({rule.relation for rule in rules} - {NO_RELATION})
    if not names:
        raise InvalidInput("every rule suppresses; add rules for a relation", str(rules_file))
    relations = [relation_of(name, [r for r in rules if r.relation == name]) for name in names]
    instances = read_instances(corpus_file)
    dev = read_instances(dev_file, labelled=True) if dev_file else []
    if dev and not {pair.relation for pair in dev} & {*names}:
        message = f"no label is a relation of the rules, such as {names[0]!r}; use the same names"
        raise InvalidInput(message, str(dev_file))

    rng = seed_everything(seed)
    from_bundle = encoder is None or (Path(encoder) / MANIFEST).exists()
    start = Bundle.open(encoder if from_bundle else None)
    with Extractor(start) as extractor:
        extractor.rules.add(new_rules, force=True)
        corpus = _grounded(extractor, instances, corpus_file, names, rng)
        dev_pairs = _grounded(extractor, dev, dev_file, names, rng) if dev_file else []
    matched = sum(pair.matched is not None for pair in corpus)
    say(f"{len(rules)} rules match {matched} of {len(corpus)} pairs exactly")

    teacher = rebuild_network(start).to(best_device())
    if encoder is None or from_bundle:
        network = _with_new_classifier(teacher, start.manifest.relations, names)
    else:
        network = Network.from_encoder(encoder, len(names), exclusive=True).to(best_device())
    steps = steps or min(MOST_STEPS, max(FEWEST_STEPS, len(corpus) // PAIRS_PER_STEP))
    teachable = teachable_rules(rules, names, corpus)
    trainer = Trainer(
        network, teacher, corpus, teachable, reverse_classes(teacher, teachable, relations), rng
    )
    trainer.fit(steps, _judge(network, dev_pairs, dev, names) if dev else None)

    say("Exporting, and checking ONNX against torch")
    sample = rng.sample([pair.item for pair in corpus], len(corpus))
    parts = network, out.resolve().name, relations, dict.fromkeys(rules, True)
    try:
        bundle = make_bundle(*parts, precision or "int8", sample)
    except ParityError as error:
        if precision:
            raise
        say(f"Exporting in fp32 instead: {error.message.partition(';')[0]}")
        bundle = make_bundle(*parts, "fp32", sample)
    how = {"method": "nero", "seed": seed, "steps": steps, "pairs": len(corpus), "matched": matched}
    how["start"] = start.label if from_bundle else Path(encoder or "").name
    calibration = Calibration(matcher=start.manifest.calibration.matcher)
    bundle = revised(bundle, training=how, calibration=calibration)
    if dev:
        bundle = tuned(bundle, rules, dev)
        manifest = bundle.manifest
        say(f"Threshold {manifest.threshold}, dev F1 {manifest.scores['dev']['f1']:.3f}")
    write_bundle(bundle, out)
    say(f"Wrote {out}")


def _grounded(
    extractor: Extractor,
    instances: Sequence[LabelledInstance],
    file: Path,
    names: Sequence[str],
    rng: random.Random,
) -> list[CorpusPair]:
    with naming("instances", lambda number: f"{file}, pair {number + 1}"):
        return ground(extractor, instances, names, rng)


def _with_new_classifier(
    start: Network, known: Sequence[Relation], names: Sequence[str]
) -> Network:
    """A copy of `start` for other relations. It keeps what it knew of those with the same name."""
    network = copy.deepcopy(start, {id(start.vocabulary): start.vocabulary})
    old = network.head.classifier
    new = network.head.classifier = torch.nn.Linear(
        old.in_features, len(names), device=start.device
    )
    network.head.exclusive = True
    with torch.no_grad():
        for row, relation in enumerate(known):
            if relation.name in names:
                own = names.index(relation.name)
                new.weight[own], new.bias[own] = old.weight[row], old.bias[row]
    return network


def _judge(
    network: Network,
    pairs: Sequence[CorpusPair],
    dev: Sequence[LabelledInstance],
    names: Sequence[str],
) -> Callable[[], float]:
    """The classifier's F1 on the dev set, at its best threshold."""
    items = [pair.item.first_pair() for pair in pairs]
    positives = sum(pair.relation != NO_RELATION for pair in dev)

    def f1() -> float:
        best = network.predict(items).odds.max(1)
        scores = (best.values / 2).sigmoid().tolist()  # Halved, to spread them over the grid.
        right = [
            names[n] == pair.relation for n, pair in zip(best.indices.tolist(), dev, strict=True)
        ]
        threshold = best_threshold(scores, right, positives)
        kept = [one for score, one in zip(scores, right, strict=True) if score >= threshold]
        return 2 * sum(kept) / (len(kept) + positives)

    return f1
