"""Every kind of encoder trains, exports and serves through the same code."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from conftest import PEOPLE, THINGS, WORDINGS, facts, pair
from relground import Extractor, InvalidInput
from relground.evaluation import evaluate
from relground.formats.instances import read_instances
from relground.model.bundle import Bundle
from relground.model.items import Item
from relground.model.pieces import Pieces
from relground.text.words import PLACEHOLDER, Span
from relground.training_options import NeroOptions
from relground_training import variations
from relground_training.encoders.base import packed
from relground_training.encoders.word_vectors import read_glove
from relground_training.export import export_again
from relground_training.nero.run import train_nero
from relground_training.network import Network

WORDS = sorted({*" ".join(t for own in WORDINGS.values() for t in own).split(), *THINGS, *PEOPLE})


def tiny_model(kind, folder):
    """A real model of one layer, with random weights."""
    roles = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
    ids = {token: n for n, token in enumerate([*roles.values(), *WORDS, ".", ","])}
    tokenizer = Tokenizer(models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokens = {f"{role}_token": token for role, token in roles.items()}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **tokens).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=len(ids), max_position_embeddings=80, **sizes)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def glove(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(len(WORDS), 20)).round(3)
    lines = (" ".join([word, *map(str, own)]) for word, own in zip(WORDS, vectors, strict=True))
    (tmp_path / "glove").write_text("\n".join(lines))
    return tmp_path / "glove"


@pytest.mark.parametrize("encoder", ["bilstm", "prnn", "roberta"])
def test_another_encoder_classifies_and_borrows_the_rest(encoder, task, glove, tmp_path, full):
    own = {
        "bilstm": {"encoder": "bilstm", "vectors": glove, "mask_entities": True},
        "prnn": {"encoder": "prnn"},
    }.get(encoder) or {"encoder": tiny_model("roberta", tmp_path / "model"), "mask_entities": True}
    out, files = tmp_path / "out", {name: task / f"{name}.jsonl" for name in ("corpus", "rules")}
    train_nero(NeroOptions(**files, out=out, steps=120, **own))
    assert Bundle.open(out).files["encoder.onnx"] == full.files["encoder.onnx"]
    test = read_instances(task / "test.jsonl")
    with Extractor(out, only="classifier") as extractor:
        assert evaluate(extractor, test).f1 > 0.85
        texts = [("Ada", "piano"), ("Hugo", "canoe")]
        one, other = extractor.classify([pair(f"{s} sold the {o}.", s, o) for s, o in texts])
        assert (one.score == other.score) == ("mask_entities" in own)
    with Extractor(out) as extractor:
        extractor.rules.add([{"relation": "visited", "pattern": "SUBJ travelled to OBJ"}])
        (result,) = extractor.extract("Ana Ruiz and Kofi Lind flew to Accra.", explain=True)
        assert ("Kofi Lind", "visited", "Accra") in facts(result)
        assert sum(w.weight for w in result.triples[0].explanation.words) == pytest.approx(
            1, abs=0.01
        )
        (decision,) = extractor.classify([pair("Ada sold the piano.", "Ada", "piano")])
        assert decision.rule.similarity > (0.99 if encoder == "bilstm" else 0.5)
    if encoder == "bilstm":
        export_again(out, tmp_path / "again", "fp32")
        with Extractor(tmp_path / "again", only="classifier") as extractor:
            assert evaluate(extractor, test).f1 > 0.85


@pytest.mark.parametrize("kind", ["bert", "distilbert", "electra", "mpnet", "xlm-roberta"])
def test_sentences_packed_into_one_row_are_read_as_if_alone(kind, tmp_path):
    network, rng = Network.from_encoder(tiny_model(kind, tmp_path), 2, True), random.Random(0)
    items = [
        Item.of_pair(rng.choices(WORDS, k=n), Span(0, 1), Span(2, 3)) for n in (3, 30, 9, 70, 5)
    ]
    together = network.predict(items, exact=True).parts([[item] for item in items])
    for item, outputs in zip(items, together, strict=True):
        torch.testing.assert_close(outputs, network.predict([item], exact=True), atol=1e-4, rtol=0)


@given(st.lists(st.integers(2, 90), min_size=1, max_size=30))
def test_packing_keeps_each_sentence_whole_and_apart(sizes):
    sentences = [Pieces([n + 1] * size, [0] * size, []) for n, size in enumerate(sizes)]
    rows, starts = packed(sentences, torch.device("cpu"))
    for n, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        assert rows.ids.flatten()[start : start + size].tolist() == [n + 1] * size
        assert rows.places.flatten()[start : start + size].tolist() == [*range(size)]
        assert rows.sees.flatten(0, 1)[start].sum() == size


@given(
    st.lists(st.integers(0, 20), min_size=4, max_size=4, unique=True), st.booleans(), st.randoms()
)
def test_varying_a_sentence_keeps_its_mentions(edges, backwards, rng):
    a, b, c, d = sorted(edges)
    spans = [Span(a, b), Span(c, d)][:: -1 if backwards else 1]
    item = Item.of_pair([f"word{n}" for n in range(20)], *spans).both_ways()
    varied = variations.with_stray_pair(variations.varied(item, rng, variations.NEAR, 1, 0), rng)
    for old, new in zip(item.mentions, varied.mentions, strict=False):
        assert varied.words[slice(*new)] == item.words[slice(*old)]
    views = varied.masked()
    assert [view.mentions[end] for view in views for ends in view.pairs for end in ends] == [
        varied.mentions[end] for ends in varied.pairs for end in ends
    ]
    assert all(
        {*view.words[slice(*own)]} == {PLACEHOLDER} for view in views for own in view.mentions
    )


@pytest.mark.parametrize(
    "content",
    [
        "cat 1 2\ndog 3 4\n",
        "\ufeff2 2\r\nCat 1.0 2 \r\n\r\ndog\t3\t4\r\ncat 9 9",
        "cat 1 2\n. . . 5 6\ndog 3 4",
    ],
)
def test_word_vectors_as_tools_save_them(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content.encode())
    table, vocabulary = read_glove(tmp_path / "vectors", set())
    assert table[vocabulary.pieces(["CAT", "dog"]).ids[1:-1]].tolist() == [[1, 2], [3, 4]]
    assert vocabulary.pieces(["yak"]).ids[1] == vocabulary.special.unknown


@pytest.mark.parametrize("line", ["dog 3", "dog 3 x", "dog 3 nan", "dog 3,5 4,5"])
def test_a_bad_line_of_word_vectors_is_named(tmp_path, line):
    (tmp_path / "vectors").write_text(f"cat 1 2\n{line}")
    with pytest.raises(InvalidInput, match="line 2: expected a word and 2 numbers"):
        read_glove(tmp_path / "vectors", set())
