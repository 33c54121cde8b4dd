"""`relground train full` and `general`: from public data and `written/` to the shipped bundles."""

import random
from pathlib import Path
from typing import Any

from relground.errors import InvalidInput
from relground.formats.rules import read_rules
from relground.model.bundle import FULL, GENERAL, Bundle
from relground.model.items import Item
from relground.rules.rule import Rule
from relground_training.course import Checkpoint
from relground_training.export import check_destination, make_bundle, revised, write_bundle
from relground_training.general import datasets
from relground_training.general.calibration import calibrate
from relground_training.general.fit import fit
from relground_training.general.labels import RELATIONS, WRITTEN
from relground_training.general.sentence import Truth
from relground_training.general.shrinking import shrunk
from relground_training.general.whitening import whiten
from relground_training.loop import say
from relground_training.network import DEFAULT_ENCODER, Network

FULL_STEPS, SHRINKING_STEPS = 5000, 6000
# On the dev splits, the lowest round threshold that keeps Re-DocRED's precision above 0.7.
THRESHOLD = 0.4


def train_full(data: Path, work: Path, out: Path, seed: int, steps: int | None) -> None:
    _check(data, out)
    work.mkdir(parents=True, exist_ok=True)
    steps = steps or FULL_STEPS
    network = fit(data, work, steps, seed)
    whiten(network, data, random.Random(seed))
    how = {"method": FULL, "seed": seed, "steps": steps, "start": DEFAULT_ENCODER}
    _write(network, how, data, out)


def train_general(data: Path, model: Path, out: Path, seed: int, steps: int | None) -> None:
    _check(data, out)
    whole, steps = Bundle.open(model), steps or SHRINKING_STEPS
    if whole.manifest.training.get("method") != FULL:
        raise InvalidInput("give a bundle from `train full`, or use distill", "--model")
    how = {"method": GENERAL, "seed": seed, "steps": steps, "start": whole.label}
    checkpoint = Checkpoint.beside(out, repr(how))
    _write(shrunk(whole, data, checkpoint, steps, seed), how, data, out)
    checkpoint.path.unlink()


def _check(data: Path, out: Path) -> None:
    if missing := [name for name in datasets.FILES if not (data / name).is_file()]:
        raise InvalidInput(f"{data} lacks {', '.join(missing)}; see the model card", "--data")
    check_destination(out)


def _write(network: Network, how: dict[str, Any], data: Path, out: Path) -> None:
    say("Exporting, and checking ONNX against torch")
    # Pairs with a fact, since on the many others any two models agree.
    sample = [
        Item(sentence.words, sentence.mentions, [pair])
        for sentence in datasets.redocred_sentences(datasets.redocred_documents(data, "dev"))
        for pair in sentence.facts
        if sentence.labels(pair, Truth.STATED)
    ]
    random.Random(how["seed"]).shuffle(sample)
    rules = dict.fromkeys(map(Rule.of, read_rules(WRITTEN / "rules.jsonl")), False)
    bundle = make_bundle(network, how["method"], [*RELATIONS.values()], rules, "int8", sample)
    say("Calibrating")
    write_bundle(
        revised(
            bundle,
            calibration=calibrate(bundle, data),
            calibrated=True,
            threshold=THRESHOLD,
            training=how,
        ),
        out,
    )
    say(f"Wrote {out}")
