"""The student: the teacher's lowest layers, narrowed, under one head."""

from torch import nn

from relground.errors import InvalidInput
from relground_training.encoders.pair_head import PairHead
from relground_training.encoders.transformer import Transformer
from relground_training.network import Network

NEURONS = 512  # Of each layer's feed-forward part, which is most of its cost.


def student_of(teacher: Network, layers: int, relations: int, exclusive: bool) -> Network:
    """`teacher` is a bundle's main network."""
    settings = teacher.encoder.settings()
    if layers > (depth := settings["num_hidden_layers"]):
        raise InvalidInput(f"the teacher has only {depth} layers; give no more", "--layers")
    neurons = min(NEURONS, settings["intermediate_size"])
    encoder = Transformer.rebuilt(
        settings | {"num_hidden_layers": layers, "intermediate_size": neurons}
    )
    weights = teacher.encoder.state_dict()
    for layer in range(layers):
        inner, outer = (
            f"transformer.encoder.layer.{layer}.{part}.dense" for part in ("intermediate", "output")
        )
        into, bias, out_of = f"{inner}.weight", f"{inner}.bias", f"{outer}.weight"
        strongest = (weights[into].norm(dim=1) * weights[out_of].norm(dim=0)).topk(neurons).indices
        weights[into], weights[bias] = weights[into][strongest], weights[bias][strongest]
        weights[out_of] = weights[out_of][:, strongest]
    encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})

    assert isinstance(teacher.head, PairHead)
    head = PairHead(encoder.width, relations, exclusive)
    known = (teacher.head.kept or teacher.head).state_dict()
    head.load_state_dict({n: w for n, w in known.items() if not n.startswith("classifier.")}, False)
    if not exclusive:
        nn.init.constant_(head.classifier.bias, -5.0)  # Few pairs are related.
    return Network(encoder, head, teacher.vocabulary).to(teacher.device)
