"""From the torch network to a bundle's two ONNX graphs, and back."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from relground.errors import BundleError
from relground.model.bundle import ENCODER, PAIR_HEAD, TOKENIZER, Bundle, Precision
from relground.model.pieces import Vocabulary
from relground_training.network import ENCODER_OPTIONS, Network
from relground_training.quantise import float_weights, quantised

OPSET = 20


def export_graphs(network: Network, precision: Precision) -> dict[str, bytes]:
    network = network.cpu().eval()
    batch, pieces, mentions, pairs = torch.export.dims("batch", "pieces", "mentions", "pairs")
    width = network.encoder.tagger.in_features
    encoder, head = quantised(network) if precision == "int8" else (network.encoder, network.head)
    lengths = torch.tensor([7, 5]), {0: batch}

    def whole(*shape: int) -> Tensor:
        return torch.ones(shape, dtype=torch.long)

    return {
        ENCODER: _export(
            encoder,
            ["states", "tags"],
            ids=(whole(2, 7), {0: batch, 1: pieces}),
            cases=(whole(2, 7), {0: batch, 1: pieces}),
            lengths=lengths,
        ),
        PAIR_HEAD: _export(
            head,
            ["odds", "vectors", "stance", "weights"],
            states=(torch.ones(2, 7, width), {0: batch, 1: pieces}),
            lengths=lengths,
            mentions=(whole(2, 3, 2), {0: batch, 1: mentions}),
            pairs=(whole(2, 5, 2), {0: batch, 1: pairs}),
        ),
    }


def _export(module: nn.Module, outputs: Sequence[str], **inputs: tuple[Tensor, Any]) -> bytes:
    # The exporter warns about its own internals and about packages that we do not use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(example for example, _ in inputs.values()),
            dynamic_shapes=[axes for _, axes in inputs.values()],
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            # Folding would rename the weights. ONNX Runtime optimises the graph when it loads.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # Notes on each node's origin hold stack traces, with the paths of this machine.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return bytes(model.SerializeToString())


def rebuild_network(bundle: Bundle) -> Network:
    """The torch model of a bundle, from the named tensors of its graphs."""
    manifest = bundle.manifest
    auto_model: Any = AutoModel
    network = Network(
        auto_model.from_config(AutoConfig.for_model(**manifest.encoder), **ENCODER_OPTIONS),
        Vocabulary(Tokenizer.from_buffer(bundle.files[TOKENIZER]), manifest.special_tokens),
        len(manifest.relations),
        manifest.exclusive,
    )
    for module, name in ((network.encoder, ENCODER), (network.head, PAIR_HEAD)):
        tensors = onnx.load_from_string(bundle.files[name]).graph.initializer
        stored = {t.name: torch.from_numpy(onnx.numpy_helper.to_array(t).copy()) for t in tensors}
        missing = module.load_state_dict(float_weights(stored), strict=False).missing_keys
        if missing:
            raise BundleError(f"{name} lacks the weights {missing[0]}; export the bundle again")
    return network.eval()
