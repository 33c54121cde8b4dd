"""A network with fewer layers and neurons, chosen to change its states least."""

import copy
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from relground.model.items import Item
from relground_training.encoders.transformer import Transformer
from relground_training.network import Network

_ITEMS_FOR_LAYERS = 128


@torch.no_grad()
def pruned(whole: Network, layers: int, neurons: int, sample: Sequence[Item]) -> Network:
    """`neurons` are those of each layer's feed-forward part."""
    network = copy.deepcopy(whole, {id(whole.vocabulary): whole.vocabulary}).eval()
    assert isinstance(network.encoder, Transformer)
    stack, few = network.encoder.transformer.encoder, sample[:_ITEMS_FOR_LAYERS]
    wanted = network.with_states(few, exact=True)[1]

    def error(kept: Sequence[nn.Module]) -> float:
        stack.layer = nn.ModuleList(kept)
        return functional.mse_loss(network.with_states(few, exact=True)[1], wanted).item()

    stack.layer = nn.ModuleList(min(combinations([*stack.layer], layers), key=error))
    for layer in stack.layer:
        _keep_neurons(layer, neurons, _activations(network, layer.intermediate, sample))
    sizes = {"num_hidden_layers": layers, "intermediate_size": neurons}
    encoder = Transformer.rebuilt(whole.encoder.settings() | sizes)
    encoder.load_state_dict(network.encoder.state_dict())
    return Network(encoder, network.head, whole.vocabulary).to(whole.device)


def _activations(network: Network, module: nn.Module, sample: Sequence[Item]) -> Tensor:
    found: list[Tensor] = []
    with module.register_forward_hook(lambda _, __, output: found.append(output.flatten(0, 1))):
        network.predict(sample, exact=True)
    return torch.cat(found)


def _keep_neurons(layer: Any, count: int, activations: Tensor) -> None:
    """Those that add most, refitted by ridge regression to stand in for the others too."""
    into, out_of = layer.intermediate.dense, layer.output.dense
    kept = (activations.std(0) * out_of.weight.norm(dim=0)).topk(count).indices
    given = functional.pad(activations[:, kept], (0, 1), value=1).double()
    ridge = torch.eye(count + 1, device=given.device)
    fit = torch.linalg.solve(given.T @ given + ridge, given.T @ out_of(activations).double())
    into.weight, into.bias = nn.Parameter(into.weight[kept]), nn.Parameter(into.bias[kept])
    out_of.weight, out_of.bias = nn.Parameter(fit[:-1].T.float()), nn.Parameter(fit[-1].float())
