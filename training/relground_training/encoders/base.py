"""What a network asks of its encoder and its head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from relground.model.pieces import CASE_COUNT, Pieces
from relground.model.tags import TAG_COUNT

_NARROWEST_ROW, _ROW_STEP = 48, 16


class Rows(NamedTuple):
    """Word pieces [B,T], each with its place in its sentence, and which others it sees [B,T,T]."""

    ids: Tensor
    cases: Tensor
    places: Tensor
    sees: Tensor


def packed(sentences: Sequence[Pieces], device: torch.device) -> tuple[Rows, list[int]]:
    """Several sentences to a row, and where each starts once the rows are laid end to end.

    There is hardly any padding, and few different shapes: a CPU compiles a kernel for each.
    """
    sizes = [len(pieces.ids) for pieces in sentences]
    width = -(-max(_NARROWEST_ROW, *sizes) // _ROW_STEP) * _ROW_STEP
    room: list[int] = []
    starts = [0] * len(sizes)
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number]):
        row = next((row for row, left in enumerate(room) if left >= sizes[number]), len(room))
        room += [width] * (row == len(room))
        starts[number] = (row + 1) * width - room[row]
        room[row] -= sizes[number]
    grid = np.zeros((4, len(room) * width), np.int64)
    for owner, (pieces, start, size) in enumerate(zip(sentences, starts, sizes, strict=True), 1):
        grid[:, start : start + size] = pieces.ids, pieces.cases, range(size), [owner] * size
    ids, cases, places, owners = torch.from_numpy(grid).to(device).view(4, -1, width)
    return Rows(ids, cases, places, owners[:, :, None] == owners[:, None]), starts


class Encoder(nn.Module, ABC):
    """Word pieces to states, and a tagger on them."""

    longest: int  # The word pieces that it can read at once, start and end aside.

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.case = nn.Embedding(CASE_COUNT, word_width)
        nn.init.zeros_(self.case.weight)
        self.tagger = nn.Linear(width, TAG_COUNT)

    def forward(self, ids: Tensor, cases: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The exported graph: states [B,T,D] and the tagger's log-probabilities [B,T,tags]."""
        places = torch.arange(ids.shape[1], device=ids.device)[None]
        states = self.read(Rows(ids, cases, places, (places < lengths[:, None])[:, None]))
        return states, self.tagger(states).log_softmax(-1)

    @abstractmethod
    def read(self, rows: Rows) -> Tensor:
        """States [B,T,D]."""

    @abstractmethod
    def inner_states(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """The word vectors, and the states that say most about words of any subject matter."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What rebuilds it, for a bundle's manifest."""


class Head(nn.Module):
    """States [B,T,D], lengths [B], piece spans [B,M,2] and mention indices [B,P,2] go in.

    Out come the classifier's log-odds [B,P,relations], the matcher's unit vectors [B,P,size], the
    stance [B,P,2] and the weight of each piece [B,P,T].
    """

    classifier: nn.Linear
    exclusive: bool  # The relations share one softmax, which has "no relation" at logit 0.
    word_matcher = 0  # The size of its matcher's vector, if that works on words with no context.

    def odds(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.classifier(hidden)
        if not self.exclusive:
            return logits
        columns = functional.pad(logits, (0, 1))
        own = torch.eye(logits.shape[-1], columns.shape[-1], device=logits.device)
        return logits - (columns[..., None, :] - 1e4 * own).logsumexp(-1)


def offsets(mentions: Tensor, places: Tensor) -> Tensor:
    """[B,M,T]: how far each place is before (negative) or after each mention; 0 inside it."""
    start, end = mentions[..., :1], mentions[..., 1:]
    return (places - start).clamp(max=0) + (places - end + 1).clamp(min=0)
