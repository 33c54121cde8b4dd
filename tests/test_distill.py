import json

import pytest

from conftest import facts, pair, run
from relground import Extractor, InvalidInput
from relground.model.bundle import Bundle
from relground.training_options import DistillOptions
from relground_training.distill.run import distill


def test_a_student_classifies_tags_explains_and_takes_rules(tiny_bundle, task, tmp_path):
    out = tmp_path / "student"
    files = "--model", tiny_bundle, "--corpus", task / "corpus.jsonl", "--out", out
    done = run("distill", *files, "--steps", 150)
    assert done.returncode == 0, done.stderr
    manifest = Bundle.open(out).manifest
    assert (manifest.encoder["num_hidden_layers"], manifest.classifier) == (2, None)
    assert manifest.scores["label_agreement_with_teacher"] == 1
    test = "--data", task / "test.jsonl", "--only", "classifier", "--json"
    ours, theirs = (
        json.loads(run("evaluate", *test, "--model", m).stdout) for m in (out, tiny_bundle)
    )
    assert ours["f1"] >= theirs["f1"] - 0.02 > 0.5
    with Extractor(out) as extractor:
        instance = pair("Ada quickly sold the canoe.", "Ada", "canoe")
        (decision,) = extractor.classify([instance], relations=["sold"], threshold=0)
        assert (decision.rule.pattern, decision.rule.exact) == ("SUBJ sold the OBJ", False)
        extractor.rules.add([{"relation": "visited", "pattern": "SUBJ travelled to OBJ"}])
        (result,) = extractor.extract("Kofi Lind then travelled to Accra.")
        assert ("Kofi Lind", "visited", "Accra") in facts(result)


def test_a_student_neither_replaces_nor_outgrows_its_teacher(tiny_bundle, task, tmp_path):
    files = {"model": tiny_bundle, "corpus": task / "corpus.jsonl"}
    with pytest.raises(InvalidInput, match="would replace its teacher"):
        distill(DistillOptions(**files, out=tiny_bundle))
    with pytest.raises(InvalidInput, match="the teacher has only 6 layers"):
        distill(DistillOptions(**files, out=tmp_path / "out", layers=7))
