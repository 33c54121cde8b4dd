"""The shipped models' recipes: how labels are read, what a step is made of, and shrinking."""

import random

import torch

from relground.text.words import Span
from relground_training.general import datasets
from relground_training.general.documents import GoldDocument
from relground_training.general.labels import CORE, RELATIONS
from relground_training.general.pruning import pruned
from relground_training.general.sentence import Truth
from relground_training.general.shrinking import Shrinking
from relground_training.general.templates import Names, core_templates, open_relations
from relground_training.graphs import rebuild_network
from relground_training.keeping import general_items

DOCUMENT = {
    "sents": [
        ["Owen", "Tal", "is", "Rhea", "'s", "son", "."],
        ["Rhea", "met", "Owen", "in", "Oslo"],
    ],
    "vertexSet": [
        [
            {"sent_id": 0, "pos": [0, 2], "type": "PER"},
            {"sent_id": 1, "pos": [2, 3], "type": "PER"},
        ],
        [
            {"sent_id": 0, "pos": [3, 4], "type": "PER"},
            {"sent_id": 1, "pos": [0, 1], "type": "PER"},
        ],
        [{"sent_id": 1, "pos": [4, 5], "type": "LOC"}],
    ],
    "labels": [{"h": 0, "t": 1, "r": "P25", "evidence": [0]}],
}


def test_the_core_relations():
    assert len(CORE) == 21
    assert {name for name in RELATIONS if RELATIONS[name].symmetric} == {"spouse_of", "sibling_of"}


def test_only_the_evidence_sentence_states_a_documents_fact():
    first, second = datasets.redocred_sentences([DOCUMENT])
    assert first.facts == {(1, 0): {"parent_of": Truth.STATED}, (0, 1): {}}
    assert {pair: own for pair, own in second.facts.items() if own} == {
        (0, 1): {"parent_of": Truth.UNSURE}
    }


def test_judging_triples_against_a_document(reader):
    document = GoldDocument(DOCUMENT)
    assert document.text == "Owen Tal is Rhea's son. Rhea met Owen in Oslo"
    assert document.findable == {(1, "parent_of", 0)}
    assert len(document.unrelated_pairs()) == 4
    triples = reader.extract(document.text, relations=["parent_of"])[0].triples
    assert document.found(triples).keys() == document.findable


def test_a_narrower_label_implies_ours_and_gives_wrong_pairs():
    fact = {"token": "Ola wrote Dust in 1990".split(), "h": {"pos": [2, 3]}, "t": {"pos": [0, 1]}}
    (sentence,) = datasets.fact_sentences([fact | {"pid": "P50"}])
    sentence.entities = {Span(0, 1): "PERSON", Span(2, 3): "MISC", Span(4, 5): "DATE"}
    datasets.add_wrong_pairs(sentence, exhaustive=False)
    assert sentence.labels((0, 1), Truth.STATED) == {"P50", "created_by"}
    assert "P58" in sentence.labels((0, 1), Truth.UNSURE)
    assert sentence.wrong == dict.fromkeys([(2, 1), (0, 2)], frozenset({"P50", "created_by"}))


def test_filled_and_joined_templates_keep_their_mentions():
    names, templates = Names(random.Random(0)), core_templates()
    for one, other in zip(templates[::7], templates[::-7], strict=True):
        parts = one.filled(names), other.filled(names)
        both = parts[0].joined([",", "and"], parts[1])
        expected = [part.words[slice(*span)] for part in parts for span in part.mentions]
        assert [both.words[slice(*span)] for span in both.mentions] == expected
        assert list(both.entities) == both.mentions


def test_the_tuning_relations_are_apart_from_the_training_data():
    train, dev = (
        {relation.label for relation in open_relations(split)} for split in ("train", "dev")
    )
    assert dev
    assert not train & dev


def test_pruning_drops_a_layer_and_neurons_that_do_nothing(full):
    network, items = rebuild_network(full), general_items(40, random.Random(0))
    stack = network.encoder.transformer.encoder
    stack.layer = stack.layer[:3]
    with torch.no_grad():
        for layer in stack.layer:
            layer.output.dense.weight[:, :-50] = 0
        idle = stack.layer[1]
        for part in (idle.attention.output, idle.output):
            part.dense.weight.zero_(), part.dense.bias.zero_(), part.LayerNorm.reset_parameters()
        small = pruned(network, 2, 50, items).eval()
        ours, theirs = (own.with_states(items, exact=True)[1] for own in (small, network))
    assert small.encoder.settings()["intermediate_size"] == 50
    assert torch.cosine_similarity(ours, theirs).mean() > 0.9


def test_shrinking_brings_the_pruned_network_back_to_its_teacher(full):
    teacher, rng = rebuild_network(full), random.Random(0)
    items = [item for item in general_items(16, rng) if item.pairs]
    course = Shrinking(teacher, items, 12, rng)
    losses = [course.step() for _ in range(12)]
    assert losses[-1] < 0.8 * losses[0]
    assert course.student.encoder.settings()["num_hidden_layers"] == 5
