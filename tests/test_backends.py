"""The GPU's graphs and the torch back end, as far as a CPU can show them."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from relground import Extractor, InvalidInput
from relground.model.backends import on_cpu
from relground.model.bundle import ENCODER, Bundle
from relground.model.half import in_fp16
from relground_training.graphs import rebuild_classifier, rebuild_network

TEXT = "Kofi Lind was born in Accra. Mei Oduya, who founded Tarnwick Labs, lives in Oslo."
NO_GPU = not torch.cuda.is_available()


@pytest.mark.parametrize("own", [False, True], ids=["shipped", "separate classifier"])
def test_torch_answers_as_onnx_does(shipped, tiny_bundle, own):
    # Each model gets a sentence that it knows, or it may rightly find nothing.
    text, found = f"{TEXT} Ada sold the kettle.", []
    terms = {"PERSON": ["Ada"], "THING": ["kettle"]}
    for backend in ("onnx", "torch"):
        with Extractor(tiny_bundle if own else shipped, backend=backend) as extractor:
            assert extractor.model.backend.name == backend
            (result,) = extractor.extract(text, terms=terms, threshold=0.1)
        scores = {(t.subject.text, t.relation, t.object.text): t.score for t in result.triples}
        found.append((result.entities, scores))
    assert (("Ada", "sold", "kettle") if own else ("Kofi Lind", "born_in", "Accra")) in found[0][1]
    assert found[1] == (found[0][0], pytest.approx(found[0][1], abs=0.04))


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_the_fp16_graph_agrees_with_torch(shipped, tiny_bundle, precision):
    bundle = shipped if precision == "int8" else Bundle.open(tiny_bundle)
    network = rebuild_classifier(bundle) or rebuild_network(bundle)
    content = in_fp16(bundle.files[bundle.manifest.prefixes[-1] + ENCODER])
    graph = onnx.load_from_string(content).graph
    assert {node.domain for node in graph.node} == {""}
    assert "QuantizeLinear" not in {node.op_type for node in graph.node}
    assert sum(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in graph.initializer) >= 6
    sentences = [network.vocabulary.pieces(TEXT.split()[:size]) for size in (4, 12)]
    inputs = network.vocabulary.encoder_inputs(sentences)
    with torch.no_grad():
        expected, _ = network.encoder(*map(torch.from_numpy, inputs.values()))
    np.testing.assert_allclose(on_cpu(content)(inputs)[0], expected, atol=0.03)


@pytest.mark.skipif(
    not NO_GPU or "CUDAExecutionProvider" in onnxruntime.get_available_providers(),
    reason="this machine may have a GPU",
)
@pytest.mark.parametrize(("backend", "reason"), [("onnx", "no CUDA provider"), ("torch", "no GPU")])
def test_a_missing_gpu_is_refused_only_when_asked_for(shipped, backend, reason):
    with pytest.raises(InvalidInput, match=reason):
        Extractor(shipped, device="cuda", backend=backend)
    with Extractor(shipped, device="auto", backend=backend) as extractor:
        assert extractor.model.backend.device == "cpu"
