"""Making a bundle from a network, checking it against torch, and writing it whole or not at all."""

import random
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from relground.errors import BundleError, InvalidInput
from relground.model import bundle as bundles
from relground.model.bundle import Bundle, Classifier, Manifest, Precision, Relation
from relground.model.graphs import sigmoid
from relground.model.items import Item
from relground.model.session import Model
from relground.rule_vectors import pack_rules, unpack_rules
from relground.rules.rule import Rule
from relground.text.words import Span
from relground_training.graphs import export_graphs, rebuild_classifier, rebuild_network
from relground_training.keeping import general_items
from relground_training.loop import say
from relground_training.network import Network

WINDOW = 160
FP32_TOLERANCE = 1e-4
INT8_AGREEMENT = 0.99
# A fault in fp32 shows on any pair; int8 only changes close calls.
PARITY_PAIRS = {"int8": 1000, "fp32": 200}


class ParityError(BundleError):
    """The exported graphs disagree with the torch model."""


def make_bundle(
    network: Network,
    name: str,
    relations: Sequence[Relation],
    rules: Mapping[Rule, bool],
    precision: Precision | None,
    sample: Sequence[Item],
    lender: Bundle | None = None,
) -> Bundle:
    """`rules` says of each rule whether it acts. Export is checked on the pairs of `sample`.

    With a `lender`, the network only classifies, and that bundle's main one tags and matches.
    With no `precision`, it is int8 if that agrees with torch, and else fp32.
    """
    if not precision:
        try:
            return make_bundle(network, name, relations, rules, "int8", sample, lender)
        except ParityError as error:
            say(f"Exporting in fp32 instead: {error.message.partition(';')[0]}")
            precision = "fp32"
    files, longest = export_graphs(network, precision), network.encoder.longest
    settings, special = network.encoder.settings(), network.vocabulary.special
    own = None
    if lender:
        size = network.head.word_matcher
        own = Classifier(
            encoder=settings, special_tokens=special, masked=network.masked, matcher_size=size
        )
        files = {bundles.CLASSIFIER + name: content for name, content in files.items()}
        files |= {name: lender.files[name] for name in bundles.NETWORK}
        settings, special = lender.manifest.encoder, lender.manifest.special_tokens
        longest = min(longest, lender.manifest.longest)
    manifest = Manifest(
        name=name,
        relations=list(relations),
        exclusive=network.head.exclusive,
        precision=precision,
        window=min(WINDOW, longest),
        longest=longest,
        special_tokens=special,
        encoder=settings,
        classifier=own,
    )
    model = Model(Bundle(manifest, files), device="cpu")
    parity = check_parity(network, model, manifest, sample[: PARITY_PAIRS[precision]])
    return _sealed(manifest.model_copy(update={"scores": parity}), files | pack_rules(model, rules))


def export_again(model: Path | None, out: Path, precision: Precision) -> None:
    check_destination(out)
    old = Bundle.open(model)
    rules = {entry.rule: entry.acts for entry in unpack_rules(old)}
    sample = [
        item for item in general_items(PARITY_PAIRS[precision], random.Random(0)) if item.pairs
    ]
    manifest, classifier = old.manifest, rebuild_classifier(old)
    parts = manifest.name, manifest.relations, rules, precision, sample
    new = make_bundle(classifier or rebuild_network(old), *parts, old if classifier else None)
    kept = {
        name: getattr(manifest, name)
        for name in ("threshold", "calibrated", "calibration", "training")
    }
    page = model / bundles.REPORT if model else None
    report = page.read_text("utf-8") if page and page.exists() else None
    write_bundle(revised(new, scores=manifest.scores | new.manifest.scores, **kept), out, report)


def revised(bundle: Bundle, rules: Mapping[Rule, bool] | None = None, **fields: Any) -> Bundle:
    """The same graphs, with other rules or other fields in the manifest."""
    files = (
        bundle.files
        if rules is None
        else bundle.files | pack_rules(Model(bundle, device="cpu"), rules)
    )
    return _sealed(bundle.manifest.model_copy(update=fields), files)


def _sealed(manifest: Manifest, files: dict[str, bytes]) -> Bundle:
    checksums = {name: bundles.checksum(files[name]) for name in manifest.files}
    return Bundle(manifest.model_copy(update={"checksums": checksums}), files)


def check_parity(
    network: Network, model: Model, manifest: Manifest, sample: Sequence[Item]
) -> dict[str, float]:
    """Compare each item's first pair, alone and in batches, up to the longest input allowed."""
    first, precision = sample[0], manifest.precision
    room = manifest.longest - sum(model.sizes(first.words))
    room //= model.sizes(["."])[0]
    longer = [replace(first, words=[*first.words, *["."] * n]) for n in (room // 3, room)]
    items = [item.first_pair() for item in (*sample, *longer)]
    outputs = network.predict(items, exact=True)
    # Of a separate classifier's vectors, only a word-level matcher's are served.
    size = model.own_matcher if manifest.classifier else outputs.vectors.shape[1]
    odds, vectors = outputs.odds.numpy(), outputs.vectors.numpy()[:, :size]
    sentences: list[tuple[Sequence[str], Span, Span]] = [
        (item.words, item.mentions[s], item.mentions[o]) for item in items for s, o in item.pairs
    ]
    gap, agreement = 0.0, 1.0
    for budget in (1, 2048):
        readings = model.read_both_ways(sentences, budget)
        exported = np.array([reading.odds[0] for reading in readings])
        nearness = np.array([r.vectors[0, r.vectors.shape[1] - size :] for r in readings]) - vectors
        gap = max(
            gap, np.abs(sigmoid(exported) - sigmoid(odds)).max(), np.abs(nearness).max(initial=0)
        )
        same = labels_of(exported) == labels_of(odds)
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


def labels_of(odds: Any) -> Any:
    """The best relation, or -1 where it is less likely than not."""
    return np.where(odds.max(axis=1) >= 0, odds.argmax(axis=1), -1)


def check_destination(out: Path) -> None:
    """Refuse, before any long work, a place that cannot be written or holds other files."""
    ours = {prefix + name for prefix in ("", bundles.CLASSIFIER) for name in bundles.NETWORK}
    ours |= {bundles.RULES, bundles.RULE_VECTORS, bundles.MANIFEST, bundles.REPORT}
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


def write_bundle(bundle: Bundle, out: Path, report: str | None = None) -> None:
    """Write beside `out`, then move into place. An older bundle there is replaced."""
    check_destination(out)
    out = out.resolve()
    scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        bundle.write(new)
        if report:
            (new / bundles.REPORT).write_text(report, "utf-8")
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(scratch)
