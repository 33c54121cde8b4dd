"""int8 layers for export, and the way back from their stored tensors to float weights."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from relground_training.network import Network

# Without VNNI, x86 adds two products of a uint8 and an int8 in 16 bits. Weights within ±64
# cannot overflow that, so every CPU computes the same result.
_WEIGHT_STEPS = 64
_STEPS = 127
_OUTPUTS = ("tagger", "classifier", "stance")  # Small layers, which stay as they are.


def _rows_to_int8(weight: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    scale = weight.detach().abs().amax(1).clamp(min=1e-12) / steps
    return (weight.detach() / scale[:, None]).round().to(torch.int8), scale


class Int8Embedding(nn.Module):
    rows: Tensor
    scale: Tensor

    def __init__(self, source: nn.Embedding) -> None:
        super().__init__()
        self.rows, self.scale = map(nn.Buffer, _rows_to_int8(source.weight, _STEPS))

    def forward(self, ids: Tensor) -> Tensor:
        rows = nn.functional.embedding(ids, self.rows)
        return rows.float() * self.scale[ids][..., None]


class Int8Linear(nn.Module):
    """Scales each token on its own, so an answer cannot depend on the rest of the batch."""

    columns: Tensor
    scale: Tensor

    def __init__(self, source: nn.Linear) -> None:
        super().__init__()
        rows, scale = _rows_to_int8(source.weight, _WEIGHT_STEPS)
        self.columns, self.scale = nn.Buffer(rows.T.contiguous()), nn.Buffer(scale)
        self.bias = source.bias

    def forward(self, inputs: Tensor) -> Tensor:
        largest = inputs.abs().amax(-1, keepdim=True).clamp(min=1e-12)
        step, zero = torch.tensor(1 / _STEPS), torch.tensor(_STEPS + 1, dtype=torch.uint8)
        quantised = torch.onnx.ops.symbolic(
            "QuantizeLinear", (inputs / largest, step, zero), dtype=torch.uint8, shape=inputs.shape
        )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (quantised, self.columns, step, self.scale, zero),
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], self.columns.shape[1]),
            version=1,
        )
        scaled = product * largest
        return scaled if self.bias is None else scaled + self.bias


class Int8Stored(nn.Module):
    """A linear layer that is only stored in int8. ONNX Runtime widens it once, on loading."""

    rows: Tensor
    scale: Tensor

    def __init__(self, source: nn.Linear) -> None:
        super().__init__()
        self.rows, self.scale = map(nn.Buffer, _rows_to_int8(source.weight, _STEPS))
        self.bias = source.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.rows.float() * self.scale[:, None], self.bias)


def quantised(network: Network) -> tuple[nn.Module, nn.Module]:
    """Copies of the encoder and the pair head for export, with their large matrices in int8."""
    encoder, head = copy.deepcopy((network.encoder, network.head))
    for parent, linear in ((encoder, Int8Linear), (head, Int8Stored)):
        for name, module in list(parent.named_modules()):
            if isinstance(module, nn.Linear) and not name.endswith(_OUTPUTS):
                parent.set_submodule(name, linear(module))
            # The word vectors: the one table that training leaves as it is.
            elif isinstance(module, nn.Embedding) and not module.weight.requires_grad:
                parent.set_submodule(name, Int8Embedding(module))
    return encoder, head


def float_weights(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A graph's named tensors, with a `weight` for each int8 layer."""
    weights = dict(stored)
    for name, tensor in stored.items():
        module, _, part = name.rpartition(".")
        if part in ("rows", "columns"):
            rows = tensor if part == "rows" else tensor.T
            weights[f"{module}.weight"] = rows * stored[f"{module}.scale"][:, None]
    return weights
