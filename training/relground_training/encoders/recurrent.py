"""The papers' own models. Each reads a copy of the sentence for every ordered pair.

Shapes: N is the sentences times their pairs, T pieces, D the word vectors' width.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relground_training.encoders.base import Head, offsets

ATTENTION, DROPOUT, WORD_DROPOUT = 200, 0.5, 0.2
REACH, PLACE_SIZE = 50, 30


class Marked(NamedTuple):
    words: Tensor  # [N,T,D], with a vector for the role added to each mention's pieces
    lengths: Tensor  # [N,1]
    subject: Tensor  # [N,T]: each piece's offset from the subject
    object: Tensor


class RecurrentHead(Head, ABC):
    def __init__(self, width: int, hidden: int, relations: int, exclusive: bool) -> None:
        super().__init__()
        self.exclusive = exclusive
        self.role = nn.Embedding(4, width, padding_idx=0)
        self.classifier = nn.Linear(hidden, relations)

    def forward(
        self, states: Tensor, lengths: Tensor, mentions: Tensor, pairs: Tensor
    ) -> tuple[Tensor, ...]:
        places = torch.arange(states.shape[1], device=states.device)
        subject, object_ = (
            offsets(mentions.gather(1, pairs[..., end, None].expand(-1, -1, 2)), places)
            for end in (0, 1)
        )
        words = states[:, None] + self.role((subject == 0).long() + 2 * (object_ == 0).long())
        words = functional.dropout(words, WORD_DROPOUT, self.training)
        lengths = lengths[:, None, None].expand(-1, pairs.shape[1], 1)
        marked = Marked(*(part.flatten(0, 1) for part in (words, lengths, subject, object_)))
        hidden, logits = self.read(marked, places)
        weights = torch.where((places > 0) & (places < marked.lengths - 1), logits, -1e4).softmax(
            -1
        )
        pooled = (weights[:, None] @ hidden)[:, 0]
        odds = self.odds(functional.dropout(pooled, DROPOUT, self.training))
        vectors = self.match(marked, pooled)
        stance = torch.zeros_like(pooled[:, :2])  # The borrowed network's is served.
        outputs = odds, functional.normalize(vectors, dim=-1), stance, weights
        return tuple(torch.unflatten(output, 0, pairs.shape[:2]) for output in outputs)

    @abstractmethod
    def read(self, marked: Marked, places: Tensor) -> tuple[Tensor, Tensor]:
        """Hidden states [N,T,hidden] and the attention's logits [N,T]."""

    def match(self, marked: Marked, pooled: Tensor) -> Tensor:
        return pooled


class _Lstm(nn.Module):
    """One layer, left to right. torch's own export fixes it to the example's length."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.cell = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, rows: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            hidden: Tensor = self.cell(rows)[0]
            return hidden
        # ONNX orders the gates input, output, forget, cell.
        gates = (own.chunk(4) for own in self.cell.parameters())
        inputs, recurrent, *biases = (torch.cat([i, o, f, c])[None] for i, f, c, o in gates)
        size = self.cell.hidden_size
        return torch.onnx.ops.symbolic(
            "LSTM",
            (rows.transpose(0, 1), inputs, recurrent, torch.cat(biases, 1)),
            {"hidden_size": size},
            dtype=torch.float32,
            shape=(rows.shape[1], 1, rows.shape[0], size),
        )[:, 0].transpose(0, 1)


def _attention(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, ATTENTION), nn.Tanh(), nn.Linear(ATTENTION, 1, False))


class AttentiveBiLstm(RecurrentHead):
    """NERO's classifier, a two-layer BiLSTM with attention, and its word-level matcher."""

    HIDDEN = 100

    def __init__(self, width: int, relations: int, exclusive: bool) -> None:
        super().__init__(width, 2 * self.HIDDEN, relations, exclusive)
        sizes = width, 2 * self.HIDDEN
        self.rightwards, self.leftwards = (
            nn.ModuleList(_Lstm(size, self.HIDDEN) for size in sizes) for _ in range(2)
        )
        self.attention = _attention(2 * self.HIDDEN)
        self.matcher_attention = _attention(width)
        self.matcher_scale = nn.Parameter(torch.ones(width))
        self.word_matcher = 2 * width

    def read(self, marked: Marked, places: Tensor) -> tuple[Tensor, Tensor]:
        # Mirrored within its length, a sentence keeps its padding last, where it affects nothing.
        mirror = torch.where(places < marked.lengths, marked.lengths - 1 - places, places)

        def mirrored(rows: Tensor) -> Tensor:
            return rows.gather(1, mirror[..., None].expand_as(rows))

        hidden = marked.words
        for right, left in zip(self.rightwards, self.leftwards, strict=True):
            hidden = torch.cat([right(hidden), mirrored(left(mirrored(hidden)))], -1)
        return hidden, self.attention(hidden)[..., 0]

    def match(self, marked: Marked, pooled: Tensor) -> Tensor:
        sides = (marked.subject * marked.object)[..., None]
        words = torch.where(sides < 0, marked.words, 0)
        # A mention stands for "no words", which is all that adjacent mentions have.
        words = torch.where(sides == 0, 0.1 * self.role.weight[3], words)
        logits = torch.where(sides <= 0, self.matcher_attention(words), -1e4)
        vector = (logits.softmax(1) * words).sum(1) * self.matcher_scale
        # Pooling forgets which mention comes first, so each order has its half of the vector.
        first = (marked.subject[:, :1] > marked.object[:, :1]).to(vector.dtype)
        return torch.cat([vector * first, vector * (1 - first)], -1)


class PositionAwareRnn(RecurrentHead):
    """DualRE's encoder: an LSTM whose attention sees each word's distance to both mentions."""

    HIDDEN = 200

    def __init__(self, width: int, relations: int, exclusive: bool) -> None:
        super().__init__(width, self.HIDDEN, relations, exclusive)
        self.layers = nn.ModuleList(_Lstm(size, self.HIDDEN) for size in (width, self.HIDDEN))
        self.place = nn.Embedding(2 * REACH + 1, PLACE_SIZE)
        self.attention = _attention(2 * self.HIDDEN + 2 * PLACE_SIZE)

    def read(self, marked: Marked, places: Tensor) -> tuple[Tensor, Tensor]:
        hidden = marked.words
        for layer in self.layers:
            hidden = layer(functional.dropout(hidden, WORD_DROPOUT, self.training))
        summary = (places == marked.lengths - 1).to(hidden.dtype)[:, None] @ hidden
        distances = (self.place(d.clamp(-REACH, REACH) + REACH) for d in marked[2:])
        seen = torch.cat([hidden, summary.expand_as(hidden), *distances], -1)
        return hidden, self.attention(seen)[..., 0]


RECURRENT: dict[str, Callable[[int, int, bool], Head]] = {
    "bilstm": AttentiveBiLstm,
    "prnn": PositionAwareRnn,
}
