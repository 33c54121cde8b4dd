"""Opening the trained matcher up to relations that it never saw.

Training spends most of a vector's length on the directions that part the training relations. Other
relations differ along the faint ones, so those are amplified, by partial whitening.
"""

import random
from pathlib import Path

import torch
from torch import Tensor, nn

from relground.model.items import Item
from relground_training.encoders.pair_head import PairHead
from relground_training.general import datasets
from relground_training.keeping import general_items
from relground_training.network import Network

STRENGTH = 0.28  # 0 leaves each direction's variance as it is; 0.5 makes all equal.
FLOOR = 0.1  # Added to each variance, as a share of their mean, so that noise is not amplified.


@torch.no_grad()
def whiten(network: Network, data: Path, rng: random.Random) -> None:
    """Replace the last layer of each half of the matcher's vector."""
    facts = rng.sample(datasets.property_facts(data, "fewrel", "train"), 1500)
    items = [item.first_pair() for item in general_items(4000, rng) if item.pairs]
    items += [Item.of_pair(s.words, *s.mentions[:2]) for s in datasets.fact_sentences(facts)]
    head = network.head
    assert isinstance(head, PairHead)
    seen: dict[nn.Module, list[Tensor]] = {head.matcher_tower[-1]: [], head.wording: []}
    hooks = [
        layer.register_forward_pre_hook(lambda own, inputs: seen[own].append(inputs[0][:, 0]))
        for layer in seen
    ]
    network.predict(items)
    for hook, (layer, rows) in zip(hooks, seen.items(), strict=True):
        hook.remove()
        layer.load_state_dict(whitening_layer(torch.cat(rows), len(layer.state_dict()["bias"])))


def whitening_layer(rows: Tensor, size: int) -> dict[str, Tensor]:
    """The weights that centre `rows` and keep their `size` strongest directions, evened out."""
    variances, directions = torch.linalg.eigh(rows.double().T.cov())
    weight = (directions * (variances + FLOOR * variances.mean()) ** -STRENGTH).T[-size:].float()
    return {"weight": weight, "bias": -weight @ rows.mean(0)}
