"""Making a bundle from a network, checking it against torch, and writing it whole or not at all."""

import random
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from relground.errors import BundleError, InvalidInput
from relground.model import bundle as bundles
from relground.model.bundle import Bundle, Manifest, Precision, Relation
from relground.model.session import Model, sigmoid
from relground.rulebook import pack_rules, unpack_rules
from relground.rules.rule import Rule
from relground.text.words import Span
from relground_training.graphs import export_graphs, rebuild_network
from relground_training.keeping import general_items
from relground_training.network import Item, Network

WINDOW = 160
FP32_TOLERANCE = 1e-4
INT8_AGREEMENT = 0.99
PARITY_PAIRS = 1000


class ParityError(BundleError):
    """The exported graphs disagree with the torch model."""


def make_bundle(
    network: Network,
    name: str,
    relations: Sequence[Relation],
    rules: Mapping[Rule, bool],
    precision: Precision,
    sample: Sequence[Item],
) -> Bundle:
    """`rules` says of each rule whether it acts. Export is checked on the pairs of `sample`."""
    config = network.encoder.transformer.config
    longest = config.max_position_embeddings - 4  # Start, end, and RoBERTa's two unused places.
    manifest = Manifest(
        name=name,
        relations=list(relations),
        exclusive=network.head.exclusive,
        precision=precision,
        window=min(WINDOW, longest),
        longest=longest,
        special_tokens=network.vocabulary.special,
        encoder={key: value for key, value in config.to_diff_dict().items() if key[0] != "_"},
    )
    files = export_graphs(network, precision)
    files[bundles.TOKENIZER] = network.vocabulary.tokenizer.to_str().encode()
    model = Model(Bundle(manifest, files))
    parity = check_parity(network, model, precision, sample[:PARITY_PAIRS], longest)
    return _sealed(manifest.model_copy(update={"scores": parity}), files | pack_rules(model, rules))


def export_again(model: Path | None, out: Path, precision: Precision) -> None:
    check_destination(out)
    old = Bundle.open(model)
    rules = {entry.rule: entry.acts for entry in unpack_rules(old)}
    sample = [item for item in general_items(PARITY_PAIRS, random.Random(0)) if item.pairs]
    manifest = old.manifest
    new = make_bundle(
        rebuild_network(old), manifest.name, manifest.relations, rules, precision, sample
    )
    kept = {
        name: getattr(manifest, name)
        for name in ("threshold", "calibrated", "calibration", "training")
    }
    write_bundle(revised(new, scores=manifest.scores | new.manifest.scores, **kept), out)


def revised(bundle: Bundle, rules: Mapping[Rule, bool] | None = None, **fields: Any) -> Bundle:
    """The same graphs, with other rules or other fields in the manifest."""
    files = bundle.files if rules is None else bundle.files | pack_rules(Model(bundle), rules)
    return _sealed(bundle.manifest.model_copy(update=fields), files)


def _sealed(manifest: Manifest, files: dict[str, bytes]) -> Bundle:
    checksums = {name: bundles.checksum(files[name]) for name in bundles.FILES}
    return Bundle(manifest.model_copy(update={"checksums": checksums}), files)


def check_parity(
    network: Network, model: Model, precision: Precision, sample: Sequence[Item], longest: int
) -> dict[str, float]:
    """Compare each item's first pair, alone and in batches, up to the longest input allowed."""
    first = sample[0]
    room = longest - sum(network.vocabulary.sizes(first.words))
    room //= network.vocabulary.sizes(["."])[0]
    longer = [replace(first, words=[*first.words, *["."] * n]) for n in (room // 3, room)]
    items = [item.first_pair() for item in (*sample, *longer)]
    with torch.no_grad():
        outputs = network.eval().forward(items, exact=True)
    odds, vectors = outputs.odds.numpy(), outputs.vectors.numpy()
    sentences: list[tuple[Sequence[str], Span, Span]] = [
        (item.words, item.mentions[s], item.mentions[o]) for item in items for s, o in item.pairs
    ]
    gap, agreement = 0.0, 1.0
    for budget in (1, 2048):
        readings = model.read_both_ways(sentences, budget)
        exported = np.array([reading.odds[0] for reading in readings])
        nearness = np.array([reading.vectors[0] for reading in readings]) - vectors
        gap = max(gap, np.abs(sigmoid(exported) - sigmoid(odds)).max(), np.abs(nearness).max())
        same = _labels(exported) == _labels(odds)
        agreement = min(agreement, same[: len(sample)].mean())
    if precision == "fp32" and not gap <= FP32_TOLERANCE:
        raise ParityError(
            f"ONNX and torch differ by {gap:.2g}, past {FP32_TOLERANCE}; no bundle was written"
        )
    if precision == "int8" and not (agreement >= INT8_AGREEMENT and np.isfinite(gap)):
        raise ParityError(
            f"int8 keeps torch's label on {agreement:.1%} of pairs, under {INT8_AGREEMENT:.0%}; "
            "use --precision fp32"
        )
    return {"label_agreement_with_torch": round(float(agreement), 4)}


def _labels(odds: Any) -> Any:
    """The best relation, or -1 where it is less likely than not."""
    return np.where(odds.max(axis=1) >= 0, odds.argmax(axis=1), -1)


def check_destination(out: Path) -> None:
    """Refuse, before any long work, a place that cannot be written or holds other files."""
    ours = {*bundles.FILES, bundles.MANIFEST}
    try:
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.absolute().parent).close()
        names = {path.name for path in out.iterdir()} if out.exists() else set()
    except OSError as error:
        raise InvalidInput(
            f"cannot write {out} ({error.strerror}); give another folder", "--out"
        ) from error
    if names and not (bundles.MANIFEST in names and names <= ours):
        raise InvalidInput(f"{out} holds files that are no bundle; give a new folder", "--out")


def write_bundle(bundle: Bundle, out: Path) -> None:
    """Write beside `out`, then move into place. An older bundle there is replaced."""
    check_destination(out)
    out = out.resolve()
    scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        manifest = bundle.manifest.model_dump_json(indent=1).encode() + b"\n"
        for name, content in (bundle.files | {bundles.MANIFEST: manifest}).items():
            (new / name).write_bytes(content)
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(scratch)
