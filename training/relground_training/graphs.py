"""From the torch network to its two ONNX graphs, and back."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from relground.errors import BundleError
from relground.model.bundle import CLASSIFIER, ENCODER, PAIR_HEAD, TOKENIZER, Bundle, Precision
from relground.model.pieces import SpecialTokens, Vocabulary
from relground_training.encoders.pair_head import PairHead
from relground_training.encoders.recurrent import RECURRENT
from relground_training.encoders.transformer import Transformer
from relground_training.encoders.word_vectors import WordVectors
from relground_training.network import Network
from relground_training.quantise import float_weights, quantised

OPSET = 20


def export_graphs(network: Network, precision: Precision) -> dict[str, bytes]:
    network = network.cpu().eval()
    batch, pieces, mentions, pairs = torch.export.dims("batch", "pieces", "mentions", "pairs")
    width = network.encoder.width
    encoder, head = quantised(network) if precision == "int8" else (network.encoder, network.head)
    lengths = torch.tensor([7, 5]), {0: batch}

    def whole(*shape: int) -> Tensor:
        return torch.ones(shape, dtype=torch.long)

    return {
        TOKENIZER: network.vocabulary.tokenizer.to_str().encode(),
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
    """The torch model of a bundle's main network, from the named tensors of its graphs."""
    return _rebuilt(bundle, "", bundle.manifest.encoder, bundle.manifest.special_tokens)


def rebuild_classifier(bundle: Bundle) -> Network | None:
    """The same for its separate classifier, if it has one."""
    if not (own := bundle.manifest.classifier):
        return None
    network = _rebuilt(bundle, CLASSIFIER, own.encoder, own.special_tokens)
    network.masked = own.masked
    return network


def _rebuilt(
    bundle: Bundle, prefix: str, settings: dict[str, Any], special: SpecialTokens
) -> Network:
    weights = {}
    for name in (ENCODER, PAIR_HEAD):
        tensors = onnx.load_from_string(bundle.files[prefix + name]).graph.initializer
        stored = {t.name: torch.from_numpy(onnx.numpy_helper.to_array(t).copy()) for t in tensors}
        weights[name] = float_weights(stored)
    kind = settings["model_type"]
    encoder = (
        WordVectors(kind, torch.empty(settings["table"]))
        if kind in RECURRENT
        else Transformer.rebuilt(settings)
    )
    relations = len(weights[PAIR_HEAD]["classifier.bias"])
    head = RECURRENT.get(kind, PairHead)(encoder.width, relations, bundle.manifest.exclusive)
    if isinstance(head, PairHead) and "kept.stance.bias" in weights[PAIR_HEAD]:
        head.fork()
    for module, name in ((encoder, ENCODER), (head, PAIR_HEAD)):
        if missing := module.load_state_dict(weights[name], strict=False).missing_keys:
            message = f"{prefix}{name} lacks the weights {missing[0]}; export the bundle again"
            raise BundleError(message)
    vocabulary = Vocabulary(Tokenizer.from_buffer(bundle.files[prefix + TOKENIZER]), special)
    return Network(encoder, head, vocabulary).eval()
