import json
from math import exp, log

import pytest
import torch

from conftest import TINY_RULES, facts, pair, run, tiny_pairs, write_lines
from relground import Extractor, InvalidInput
from relground.formats.instances import read_instances
from relground.model.bundle import Bundle
from relground.rule_vectors import unpack_rules
from relground.training_options import DualReOptions
from relground_training.dualre import selection
from relground_training.dualre.fit import DualRe
from relground_training.dualre.losses import pairwise_loss, pointwise_loss
from relground_training.dualre.run import train_dualre
from relground_training.run import Run


def softplus(x):
    return log(1 + exp(x))


def test_pointwise_loss():
    loss = pointwise_loss(torch.tensor([[2.0, -1], [0.5, 3]]), torch.tensor([0, 0]))
    assert loss.item() == pytest.approx(sum(map(softplus, [-2, -1, -0.5, 3])) / 2)


def test_pairwise_loss():
    loss = pairwise_loss(torch.tensor([[2.0, 0], [1, 5], [-1, 3]]), torch.tensor([0, 0, 1]))
    above = sum(softplus(-margin) for margin in (3, 2, 3, -2))
    level = 3 * log(2) + softplus(1) + softplus(-1)
    assert loss.item() == pytest.approx((above + level) / 9)


def test_selection_grows_until_both_propose_enough():
    predictor = torch.tensor([1.0, 2, 3, 4, 5, 6])
    partner = torch.tensor([6.0, 1, torch.inf, 3, 2, 99])
    assert selection.select(predictor, partner, 1).tolist() == [1]
    assert selection.select(predictor, partner, 2).tolist() == [1, 3]
    assert selection.select(predictor, partner, 6).tolist() == [1, 3, 4, 0]


def test_the_retriever_proposes_each_relation_by_its_prior():
    scores = torch.tensor([[9.0, 0], [8, 1], [7, 2], [0, 3]])
    ranks = selection.retrieval_ranks(scores, torch.tensor([0, 0, 1, 1]), torch.tensor([0.8, 0.2]))
    assert ranks.tolist() == [1.25, 2.5, 10, 5]


def test_a_second_predictor_proposes_only_its_own_answers():
    chances = torch.tensor([[0.6, 0.4], [0.1, 0.9], [0.8, 0.2]])
    assert selection.prediction_ranks(chances, torch.tensor([0, 0, 0])).tolist() == [
        3,
        torch.inf,
        2,
    ]


@pytest.fixture
def files(task, tmp_path):
    return {"labeled": task / "dev.jsonl", "corpus": task / "corpus.jsonl", "out": tmp_path / "out"}


def started(steps, **fields):
    options = DualReOptions(**fields)
    own = Run(options, options.labeled)
    return own, DualRe(own.lessons(steps), steps, options)


def test_a_bundle_from_labels_and_rules_is_served_like_any_other(task, tmp_path):
    # Only a rule knows "lent", and only labels know "sold".
    lent = {"relation": "lent", "pattern": "SUBJ lent out the OBJ"}
    rules = write_lines(tmp_path / "rules", [*TINY_RULES[:2], lent])
    out, promoted = tmp_path / "<b>", tmp_path / "promoted"
    inputs = ["--labeled", task / "dev.jsonl", "--corpus", task / "corpus.jsonl", "--rules", rules]
    done = run("train", "dualre", *inputs, "--out", out, "--promoted", promoted, "--steps", 50)
    assert done.returncode == 0, done.stderr
    test = "evaluate", "--model", out, "--data", task / "test.jsonl", "--json"
    assert json.loads(run(*test, "--only", "classifier").stdout)["f1"] > 0.95
    acting = {(e.rule.relation, e.acts) for e in unpack_rules(Bundle.open(out))}
    assert acting == {("repaired", True), ("lent", True), ("sold", False)}

    with Extractor(out) as extractor:
        texts = "Mei auctioned the canoe.", "Mei lent the canoe out."
        sold, lent = extractor.classify([pair(text, "Mei", "canoe") for text in texts])
        assert (sold.relation, sold.source, lent.relation) == ("sold", "classifier", "lent")
        assert " auctioned the OBJ" in sold.rule.pattern
        extractor.rules.add([{"relation": "visited", "pattern": "SUBJ travelled to OBJ"}])
        (result,) = extractor.extract("Kofi Lind flew to Accra.")
        assert ("Kofi Lind", "visited", "Accra") in facts(result)

    truth = {one["text"]: one["relation"] for one in tiny_pairs(150, 0)}
    reviewed = read_instances(promoted, labelled=True)
    assert len(reviewed) > 100
    assert sum(one.relation == truth[one.text] for one in reviewed) > 0.95 * len(reviewed)
    page = (out / "report.html").read_text()
    assert "Training report: &lt;b&gt;" in page
    assert "These figures flatter it" in page


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "pairwise", "prior": "labelled"},
        {"method": "ensemble"},
        {"method": "self-training", "equal_weights": True, "encoder": "bilstm"},
        {"method": "pairwise", "encoder": "prnn"},
    ],
    ids=str,
)
def test_each_setting_promotes_a_tenth_a_round_and_labels_it_rightly(files, tiny_encoder, setting):
    own, method = started(160, **files, **{"encoder": str(tiny_encoder)} | setting)
    own.train(method)
    promotions, truth = method.promotions, {p["text"]: p["relation"] for p in tiny_pairs(150, 0)}
    assert promotions.round.bincount()[1:4].tolist() == [15] * 3
    labels = [["repaired", "sold", "no_relation"][label] for label in promotions.label]
    assert (
        sum(truth[p.text] == label for p, label in zip(own.task.corpus, labels, strict=True)) > 125
    )


def test_labels_alone_promote_nothing(files, tiny_encoder):
    own, method = started(6, **files, encoder=str(tiny_encoder), method="labels-only")
    own.train(method)
    assert not method.promotions.round.any()


def test_an_interrupted_run_ends_as_an_unbroken_one(files, task, tiny_encoder, tmp_path, capsys):
    fields = files | {"encoder": str(tiny_encoder), "dev": task / "test.jsonl"}
    unbroken, whole = started(30, **fields | {"out": tmp_path / "other"})
    unbroken.train(whole)

    broken, method = started(30, **fields)
    steps, step = iter(range(15)), method.step
    method.step = lambda: step() if next(steps, None) is not None else 1 / 0
    with pytest.raises(ZeroDivisionError):
        broken.train(method)
    resumed, method = started(30, **fields)
    resumed.train(method)
    assert "Resuming after step 15" in capsys.readouterr().err
    for ours, theirs in (
        (resumed.network, unbroken.network),
        (method.promotions, whole.promotions),
    ):
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)

    other, method = started(30, **fields, seed=1)
    other.train(method)
    assert "Resuming" not in capsys.readouterr().err


def test_labels_in_both_orders_say_what_a_reversed_pair_is(files, tmp_path):
    ways = [("Ada", "Bram", "coaches"), ("Bram", "Ada", "pupil_of")]
    rows = [pair("Ada drills Bram.", s, o) | {"relation": name} for s, o, name in ways]
    own = Run(DualReOptions(**files), write_lines(tmp_path / "both", rows))
    assert own.task.reverses == [1, 0]


def test_mistakes_are_refused_before_training(files, tmp_path):
    with pytest.raises(InvalidInput, match="would change"):
        train_dualre(DualReOptions(**files, promoted=files["labeled"]))
    with pytest.raises(InvalidInput, match="give a file in a folder that exists"):
        train_dualre(DualReOptions(**files, promoted=tmp_path / "no" / "file"))
    none = write_lines(
        tmp_path / "none", [p | {"relation": "no_relation"} for p in tiny_pairs(3, 0)]
    )
    with pytest.raises(InvalidInput, match="no pair has a relation"):
        train_dualre(DualReOptions(**files | {"labeled": none}))
    (tmp_path / "text").write_text("nothing happened at all.")
    with pytest.raises(InvalidInput, match="no sentence holds two entities; store term lists"):
        train_dualre(DualReOptions(**files | {"corpus": tmp_path / "text"}))
    both = write_lines(tmp_path / "both", [p | {"relation": "Sold"} for p in tiny_pairs(1, 0)])
    with pytest.raises(InvalidInput, match="'sold' and 'Sold' differ only in case"):
        train_dualre(DualReOptions(**files, dev=both))
    typed = [pair("Ada sold the canoe.", "Ada", "canoe", "SHOP", "BOAT") | {"relation": "sold"}]
    (tmp_path / "text").write_text("Kofi Lind flew to Accra.")
    others = {"corpus": tmp_path / "text", "labeled": write_lines(tmp_path / "typed", typed)}
    with pytest.raises(InvalidInput, match="no pair has the labelled pairs' types"):
        train_dualre(DualReOptions(**files | others))


def test_a_relation_takes_the_types_that_its_labels_were_given(files, tmp_path):
    labels = [("sold", "SHOP", "BOAT"), ("sold", "PER", "BOAT"), ("lent", None, "BOAT")]
    rows = [
        pair("Ada Ruiz had a canoe.", "Ada Ruiz", "canoe", *t) | {"relation": r} for r, *t in labels
    ]
    relations = Run(DualReOptions(**files), write_lines(tmp_path / "typed", rows)).task.relations
    assert [(one.subject_types, one.object_types) for one in relations] == [
        ([], ["BOAT"]),
        (["PERSON", "SHOP"], ["BOAT"]),
    ]
