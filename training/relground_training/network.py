"""The torch model: an encoder with a tagger, and a head that reads pairs."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn

from relground.model.batching import by_length
from relground.model.items import Item
from relground.model.pieces import Vocabulary, padded
from relground.text.words import Span
from relground_training.encoders.base import Encoder, Head, packed
from relground_training.encoders.pair_head import PairHead
from relground_training.encoders.transformer import Transformer
from relground_training.loop import mixed_precision

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

ITEMS_AT_A_TIME = 128
_PIECES_FOR_THE_HEAD = 700
_RECURRENT_SPEED_UP = 3  # It starts from nothing, so it learns at a higher rate.


class Outputs(NamedTuple):
    """Rows follow the items' order: one for each word in `tags`, one for each pair in the rest."""

    tags: Tensor
    odds: Tensor
    vectors: Tensor
    stance: Tensor

    def parts(self, groups: Sequence[Sequence[Item]]) -> list["Outputs"]:
        """The outputs for consecutive groups of items. A masked network's have no tags."""
        words = [
            sum(len(item.words) for item in group) if len(self.tags) else 0 for group in groups
        ]
        pairs = [sum(len(item.pairs) for item in group) for group in groups]
        split = self.tags.split(words), *(output.split(pairs) for output in self[1:])
        return [Outputs(*own) for own in zip(*split, strict=True)]

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> "Outputs":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Network(nn.Module):
    def __init__(
        self, encoder: Encoder, head: Head, vocabulary: Vocabulary, masked: bool = False
    ) -> None:
        """A `masked` one does not see the words of a pair's mentions."""
        super().__init__()
        self.encoder, self.head = encoder, head
        self.vocabulary, self.masked = vocabulary, masked

    @classmethod
    def from_encoder(cls, name: str, relations: int, exclusive: bool) -> "Network":
        """New heads on a pretrained encoder, from the Hugging Face Hub or a folder."""
        encoder, vocabulary = Transformer.pretrained(name)
        return cls(encoder, PairHead(encoder.width, relations, exclusive), vocabulary)

    def with_new_classifier(self, relations: int, exclusive: bool) -> "Network":
        """A copy for other relations."""
        network = copy.deepcopy(self, {id(self.vocabulary): self.vocabulary})
        width = self.head.classifier.in_features
        network.head.classifier = nn.Linear(width, relations, device=self.device)
        network.head.exclusive = exclusive
        return network

    @property
    def device(self) -> torch.device:
        return self.head.classifier.weight.device

    def rates(self, encoder: float, heads: float) -> dict[nn.Module, float]:
        new = nn.ModuleList([self.encoder.case, self.encoder.tagger, self.head])
        if not isinstance(self.encoder, Transformer):
            return {new: _RECURRENT_SPEED_UP * heads}
        # Wider and deeper encoders diverge at the rate that suits MiniLM's 384.
        return {
            self.encoder.transformer: encoder * min(1, (384 / self.encoder.width) ** 2.5),
            new: heads,
        }

    def forward(self, items: Sequence[Item], exact: bool = False) -> Outputs:
        """Unless `exact`, it takes the fastest precision that the device has."""
        return self.with_states(items, exact)[0]

    def with_states(self, items: Sequence[Item], exact: bool = False) -> tuple[Outputs, Tensor]:
        """Also the encoder's state for each word piece."""
        if self.masked:
            items = [view for item in items for view in item.masked()]
        pieces = [self.vocabulary.pieces(item.words) for item in items]
        rows, starts = packed(pieces, self.device)
        # Only the encoder: a CPU compiles a bfloat16 kernel for each new shape, and the head's
        # shapes seldom repeat.
        with nullcontext() if exact else mixed_precision(self.device):
            states = self.encoder.read(rows).flatten(0, 1).float()
        sizes = [len(own.ids) for own in pieces]
        parts: list[list[Tensor]] = []
        owners: list[int] = []
        for batch in by_length(sizes, _PIECES_FOR_THE_HEAD):
            places = padded([range(starts[n], starts[n] + sizes[n]) for n in batch], 0)
            spans = [[*map(pieces[n].of, items[n].mentions)] or [Span(0, 1)] for n in batch]
            *by_pair, _ = self.head(
                nn.functional.embedding(self.tensor(places), states),
                self.tensor([sizes[n] for n in batch]),
                self.tensor(padded(spans, (0, 1))),
                self.tensor(padded([items[n].pairs or [(0, 0)] for n in batch], (0, 0))),
            )
            counts = self.tensor([len(items[n].pairs) for n in batch])
            real = torch.arange(by_pair[0].shape[1], device=self.device) < counts[:, None]
            parts.append([output[real] for output in by_pair])
            owners += [n for n in batch for _ in items[n].pairs]
        order = self.tensor(owners).argsort(stable=True)
        firsts = [
            s + first for s, own in zip(starts, pieces, strict=True) for first in own.firsts[:-1]
        ]
        words = states.index_select(0, self.tensor([] if self.masked else firsts))
        by_pair = [torch.cat(output).index_select(0, order) for output in zip(*parts, strict=True)]
        filled = [at for s, size in zip(starts, sizes, strict=True) for at in range(s, s + size)]
        outputs = Outputs(self.encoder.tagger(words).log_softmax(-1), *by_pair)
        return outputs, states.index_select(0, self.tensor(filled))

    @torch.no_grad()
    def predict(self, items: Sequence[Item], exact: bool = False) -> Outputs:
        training, step = self.training, ITEMS_AT_A_TIME
        self.eval()
        parts = [self.forward(items[at : at + step], exact) for at in range(0, len(items), step)]
        self.train(training)
        return Outputs.joined(parts)

    def tensor(self, whole_numbers: object) -> Tensor:
        return torch.as_tensor(whole_numbers, dtype=torch.long, device=self.device)
