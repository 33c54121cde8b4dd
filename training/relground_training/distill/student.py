"""The student: the teacher's lowest layers, narrowed, under one head."""

import math

import torch
from torch import Tensor, nn

from relground.errors import InvalidInput
from relground_training.encoders.pair_head import HEADS, PairHead
from relground_training.encoders.transformer import Transformer
from relground_training.network import Network

NEURONS = 512  # Of each layer's feed-forward part. Half as many serve hardly faster.


def student_of(
    teacher: Network, layers: int, width: int, relations: int, exclusive: bool
) -> Network:
    """`teacher` is a bundle's main network."""
    settings, full = teacher.encoder.settings(), teacher.encoder.width
    if layers > (depth := settings["num_hidden_layers"]):
        raise InvalidInput(f"the teacher has only {depth} layers; give no more", "--layers")
    if width > full or width % HEADS:
        raise InvalidInput(f"give a multiple of {HEADS} up to the teacher's {full}", "--width")
    neurons = min(NEURONS, settings["intermediate_size"])
    sizes = {
        "num_hidden_layers": layers,
        "intermediate_size": neurons,
        "hidden_size": width,
        "num_attention_heads": math.gcd(
            width, settings["num_attention_heads"] * width // full or 1
        ),
    }
    encoder = Transformer.rebuilt(settings | sizes)
    weights = teacher.encoder.state_dict()
    for layer in range(layers):
        inner, outer = (
            f"transformer.encoder.layer.{layer}.{part}.dense" for part in ("intermediate", "output")
        )
        into, bias, out_of = f"{inner}.weight", f"{inner}.bias", f"{outer}.weight"
        strongest = (weights[into].norm(dim=1) * weights[out_of].norm(dim=0)).topk(neurons).indices
        weights[into], weights[bias] = weights[into][strongest], weights[bias][strongest]
        weights[out_of] = weights[out_of][:, strongest]
    # The start of each part that the pair head attends with, which keeps attention heads whole.
    kept = torch.arange(full, device=teacher.device) % (full // HEADS) < width // HEADS
    _load_narrowed(encoder, weights, kept)

    assert isinstance(teacher.head, PairHead)
    head = PairHead(width, relations, exclusive)
    known = (teacher.head.kept or teacher.head).state_dict()
    _load_narrowed(head, {n: w for n, w in known.items() if not n.startswith("classifier.")}, kept)
    if not exclusive:
        nn.init.constant_(head.classifier.bias, -5.0)  # Few pairs are related.
    return Network(encoder, head, teacher.vocabulary).to(teacher.device)


def _load_narrowed(module: nn.Module, weights: dict[str, Tensor], kept: Tensor) -> None:
    """An axis that is too long holds some copies of the teacher's width, and a part of its own."""
    for name, target in module.state_dict().items():
        if (source := weights.get(name)) is None:
            continue
        for axis, (long, short) in enumerate(zip(source.shape, target.shape, strict=True)):
            if long > short:
                copies = kept.repeat((long - short) // int((~kept).sum()))
                parts = [kept.new_ones(long - len(copies)), copies]
                wanted = torch.cat(parts[::-1] if name.startswith("join.") else parts)
                source = source.index_select(axis, wanted.nonzero()[:, 0])
        target.copy_(source)
