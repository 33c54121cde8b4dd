import json
import random
import shutil

import pytest
import torch

from conftest import TINY_RULES, facts, pair, run, tiny_pairs, write_lines
from relground import BundleError, Extractor, InvalidInput
from relground.formats.corpus import Corpus
from relground.formats.record import LabelledInstance
from relground.model.bundle import Bundle, Relation
from relground.model.session import Model
from relground.rule_vectors import unpack_rules
from relground.rules.pattern import Pattern
from relground.rules.rule import Rule
from relground.schema import NewRule
from relground.training_options import NeroOptions
from relground_training import task as tasks
from relground_training.export import ParityError, check_parity, revised, write_bundle
from relground_training.graphs import rebuild_classifier, rebuild_network
from relground_training.keeping import general_items
from relground_training.nero.fit import Nero
from relground_training.nero.losses import WEIGHTS
from relground_training.nero.run import train_nero
from relground_training.relations import reverse_classes
from relground_training.run import Run
from relground_training.tuning import tuned


@pytest.fixture(scope="module")
def trained(task):
    """A bundle trained as by default, from the shipped one."""
    files = {name: task / f"{name}.jsonl" for name in ("corpus", "rules", "dev")}
    train_nero(NeroOptions(**files, out=task / "out", steps=42))
    return task / "out"


def test_training_learns_wordings_that_no_rule_has(trained, task):
    done = run("evaluate", "--model", trained, "--data", task / "test.jsonl", "--json")
    result = json.loads(done.stdout)
    assert result["f1"] > 0.95  # A third of the related pairs match no rule.
    assert list(result["relations"]) == ["repaired", "sold"]
    assert Bundle.open(trained).manifest.calibrated


def test_a_seed_fixes_the_bundle_and_labels_in_the_corpus_are_not_read(
    task, tiny_encoder, tmp_path
):
    wrong = write_lines(tmp_path / "corpus", [p | {"relation": "sold"} for p in tiny_pairs(150, 0)])
    for name, corpus in (("a", task / "corpus.jsonl"), ("b", wrong)):
        options = {"seed": 3, "encoder": str(tiny_encoder), "steps": 8}
        train_nero(
            NeroOptions(corpus=corpus, rules=task / "rules.jsonl", out=tmp_path / name, **options)
        )
    first, second = (Bundle.open(tmp_path / name) for name in "ab")
    assert first.files == second.files
    assert not first.manifest.calibrated


def test_a_bundle_trained_from_the_shipped_one_keeps_its_skills(trained):
    with Extractor(trained) as extractor:
        text = "Mei Oduya quickly fixed the canoe. Kofi Lind flew to Accra."
        (result,) = extractor.extract(text, terms={"THING": ["canoe"]})
        assert [entity.type for entity in result.entities] == ["PERSON", "THING", "PERSON", "LOC"]
        assert facts(result) == {("Mei Oduya", "repaired", "canoe")}
        extractor.rules.add([{"relation": "visited", "pattern": "SUBJ travelled to OBJ"}])
        assert ("Kofi Lind", "visited", "Accra") in facts(extractor.extract(text)[0])


def test_what_each_relation_is_when_reversed(full):
    patterns = {
        "bought": "SUBJ acquired OBJ",
        "bought_by": "SUBJ was acquired by OBJ",
        "wed": "SUBJ is married to OBJ",
        "repaired": "SUBJ repaired the OBJ",
        "R(e1,e2)": "SUBJ in a OBJ",
        "R(e2,e1)": "SUBJ full of OBJ",
    }
    rules = [(Pattern.parse(text), number) for number, text in enumerate(patterns.values())]
    relations = [Relation(name=name) for name in patterns]
    assert reverse_classes(rebuild_network(full), rules, relations) == [1, 0, 2, 6, 5, 4]


def test_grounding_matches_as_serving_does(extractor):
    typed = {"relation": "sold", "pattern": "SUBJ-TITLE repaired the OBJ"}
    extractor.rules.add([*TINY_RULES, typed])
    texts = ["repaired the", "auctioned the", "quickly sold the", "slept while it rained on a"]
    instances = [LabelledInstance(**pair(f"Ada {text} piano.", "Ada", "piano")) for text in texts]
    corpus = tasks.ground_labelled(extractor, Corpus("file", instances), ["repaired", "sold"])
    assert [one.matched for one in corpus] == [0, 1, None, 2]


def test_a_large_corpus_is_sampled_from_end_to_end(reader, monkeypatch):
    monkeypatch.setattr(tasks, "MOST_PAIRS", 20)
    instances = [
        LabelledInstance(**pair(f"Ada met Bram {n}", "Ada", "Bram")) for n in range(100, 200)
    ]
    kept, count = tasks.ground(reader, Corpus("file", instances), ["born_in"], random.Random(0))
    numbers = {int(one.text[-3:]) for one in kept}
    assert (count, len(numbers)) == (100, 20)
    assert min(numbers) < 130 < 170 < max(numbers)


def test_each_loss_changes_what_is_learned(task, tiny_encoder, tmp_path):
    files = {name: task / f"{name}.jsonl" for name in ("corpus", "rules")}
    learned = set()
    for without in [None, *WEIGHTS]:
        own = Run(NeroOptions(**files, out=tmp_path / str(without), encoder=str(tiny_encoder)))
        own.train(Nero(own.lessons(8), 8, WEIGHTS.keys() - {without}))
        learned.add(own.network.head.join.weight.sum().item())
    assert len(learned) == 5
    with pytest.raises(InvalidInput, match="nothing is left to learn from"):
        train_nero(NeroOptions(**files, out=tmp_path / "out", without=["matched", "rules"]))


def test_each_part_can_answer_alone(trained):
    texts = "Ada fixed the piano.", "Ada quickly fixed the piano."
    answers = {}
    for only in ("rules", "matcher", "classifier"):
        with Extractor(trained, only=only) as extractor:
            decisions = extractor.classify([pair(text, "Ada", "piano") for text in texts])
        answers[only] = [(one.relation, one.source, one.score == 1) for one in decisions]
    assert answers == {
        "rules": [("repaired", "rule", True), (None, None, False)],
        "matcher": [("repaired", "rule", False)] * 2,
        "classifier": [("repaired", "classifier", False)] * 2,
    }


def test_a_run_leaves_a_report_and_no_checkpoint(trained):
    page = (trained / "report.html").read_text()
    for part in (
        "Scored on 40 pairs: the dev set",
        "<th>sold</th>",
        "<th>3. no_relation</th>",
        "<img",
    ):
        assert part in page
    assert "://" not in page
    assert not list(trained.parent.glob(".out*"))


def test_a_rule_that_the_classifier_beats_on_the_dev_set_only_explains(trained):
    wrong = {"relation": "sold", "pattern": "SUBJ quickly fixed the OBJ"}
    rules = [Rule.of(NewRule(**rule)) for rule in [*TINY_RULES, wrong]]
    bundle = revised(Bundle.open(trained), dict.fromkeys(rules, True))
    dev = [LabelledInstance(**one) for one in tiny_pairs(60, 5)]
    assert [
        entry.acts for entry in unpack_rules(tuned(bundle, dict.fromkeys(rules, True), dev, {}))
    ] == [True] * 5 + [False]


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_parity_holds_for_the_rebuilt_network_and_fails_for_another(
    shipped, tiny_bundle, precision
):
    bundle = shipped if precision == "int8" else Bundle.open(tiny_bundle)
    network = rebuild_classifier(bundle) or rebuild_network(bundle)
    sample = [item for item in general_items(300, random.Random(0)) if item.pairs]
    arguments = network, Model(bundle), bundle.manifest, sample
    assert check_parity(*arguments)["label_agreement_with_torch"] >= 0.99
    with torch.no_grad():
        network.head.classifier.bias += 8 if precision == "int8" else 0.01
    with pytest.raises(ParityError):
        check_parity(*arguments)


def test_exporting_again_changes_no_answer(tiny_bundle, tmp_path):
    assert (
        run("export", "onnx", "--model", tiny_bundle, "--out", tmp_path / "again").returncode == 0
    )
    assert Bundle.open(tmp_path / "again").label == Bundle.open(tiny_bundle).label


def test_a_failed_write_leaves_the_older_bundle(tiny_bundle, tmp_path):
    out = shutil.copytree(tiny_bundle, tmp_path / "out")
    older = Bundle.open(out)
    with pytest.raises(FileNotFoundError):
        write_bundle(Bundle(older.manifest, older.files | {"no/such/folder": b""}), out)
    assert Bundle.open(out) == older
    write_bundle(revised(older, name="newer"), out)
    assert Bundle.open(out).manifest.name == "newer"
    assert list(tmp_path.iterdir()) == [out]


def test_a_folder_of_other_files_is_refused_before_training(task):
    with pytest.raises(InvalidInput, match="holds files that are no bundle"):
        train_nero(NeroOptions(corpus=task / "corpus.jsonl", rules=task / "rules.jsonl", out=task))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("encoder.onnx", b"cut", "encoder.onnx does not match its checksum"),
        ("tokenizer.json", None, "cannot read .*tokenizer.json"),
        ("manifest.json", b"{", "manifest.json is damaged"),
        ("manifest.json", b'{"format_version": 1}', r"damaged \(name: Field required"),
        ("manifest.json", b'{"format_version": 3}', "format version 3.*upgrade relground"),
    ],
)
def test_a_damaged_bundle(tiny_bundle, tmp_path, name, content, message):
    folder = shutil.copytree(tiny_bundle, tmp_path / "copy")
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(BundleError, match=message):
        Extractor(folder)


def test_a_bundle_of_format_1_opens_under_its_own_label(full):
    assert (full.manifest.format_version, full.label) == (1, "full@79922da3c0c0")


def test_a_folder_goes_before_the_shipped_bundle_of_its_name(shipped, full, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    full.write(tmp_path / "general")
    labels = [Bundle.open(name).label for name in (None, "general", "full")]
    assert labels == [shipped.label, full.label, full.label]
