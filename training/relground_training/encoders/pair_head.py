"""The light head that reads every pair of a sentence from one pass of the encoder."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from relground_training.encoders.base import Head, offsets

HEADS = 4
KEY_SIZE = 32
PRODUCT_SIZE = 128
VECTOR_SIZE = 256  # of each half of the matcher's vector
# One half comes from the matcher's tower. The other is what the pair attends to, taken plainly: it
# keeps what tells relations apart that training never showed. This is its share of a similarity.
WORDING = 0.4
REACH = 10  # Pieces farther than this from a mention share one position.
GAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)


class PairHead(Head):
    """Shapes: B sentences, T pieces, M mentions, P pairs, H heads, D the encoder's width.

    Each pair attends to the sentence with a query made from both of its mentions. What it reads,
    and the mentions themselves, feed two towers: the classifier's and the matcher's.
    """

    def __init__(self, width: int, relations: int, exclusive: bool) -> None:
        super().__init__()
        self.exclusive = exclusive
        self.mention = nn.Sequential(nn.Linear(3 * width, width), nn.GELU())
        self.parts = [HEADS * KEY_SIZE, PRODUCT_SIZE, 2 * width]
        self.subject = nn.Linear(width, sum(self.parts))
        self.object = nn.Linear(width, sum(self.parts))
        self.key = nn.Linear(width, HEADS * KEY_SIZE)
        self.value = nn.Linear(width, width)
        self.near = nn.Embedding(2 * REACH + 1, 2 * HEADS)
        self.between = nn.Embedding(2, HEADS)
        self.gap = nn.Embedding(2 * len(GAPS) + 2, 2 * width)
        self.join = nn.Linear(width + PRODUCT_SIZE, 2 * width)
        self.classifier_tower = _tower(width, width)
        self.matcher_tower = _tower(width, VECTOR_SIZE)
        self.wording = nn.Linear(width, VECTOR_SIZE)
        self.classifier = nn.Linear(width, relations)
        self.stance = nn.Linear(width, 2)
        self.kept: PairHead | None = None
        with torch.no_grad():
            # At first a pair reads the words between its mentions, as the encoder gives them.
            self.value.weight.copy_(torch.eye(width))
            self.between.weight.copy_(
                torch.stack([torch.zeros(HEADS), torch.linspace(4, 1, HEADS)])
            )
            self.near.weight.copy_(-0.1 * (torch.arange(2 * REACH + 1) - REACH).abs()[:, None])
            self.gap.weight.zero_()

    def fork(self) -> None:
        """Leave the matcher and the stance to a copy of this head, and only classify from now on.

        Other relations draw the attention to other words, which would wear the matcher away.
        """
        if not self.kept:
            self.kept = copy.deepcopy(self)
            del self.kept.classifier, self.matcher_tower, self.wording, self.stance

    def forward(
        self, states: Tensor, lengths: Tensor, mentions: Tensor, pairs: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The stance is the log-odds that the sentence links the two at all, and that it denies,
        doubts or asks the link.
        """
        hidden, for_matcher, context, weights = self._read(states, lengths, mentions, pairs)
        odds, matching = self.odds(hidden), self.kept or self
        if self.kept:
            hidden, for_matcher, context, _ = self.kept._read(states, lengths, mentions, pairs)
        meaning = functional.normalize(matching.matcher_tower(for_matcher), dim=-1)
        wording = functional.normalize(matching.wording(context), dim=-1)
        vectors = torch.cat([(1 - WORDING) ** 0.5 * meaning, WORDING**0.5 * wording], -1)
        return odds, vectors, matching.stance(hidden), weights

    def _read(
        self, states: Tensor, lengths: Tensor, mentions: Tensor, pairs: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        place = torch.arange(states.shape[1], device=states.device)
        start, end = mentions[..., :1], mentions[..., 1:]
        offset = offsets(mentions, place)
        pooled = [place == start, place == end - 1, (offset == 0) / (end - start)]
        mention = self.mention(torch.cat([p.to(states.dtype) @ states for p in pooled], -1))

        slots = torch.arange(mentions.shape[1], device=states.device)
        is_subject = (pairs[..., :1] == slots).to(states.dtype)  # [B,P,M]
        is_object = (pairs[..., 1:] == slots).to(states.dtype)
        subject_query, subject_factor, subject = self.subject(mention).split(self.parts, -1)
        object_query, object_factor, object_ = self.object(mention).split(self.parts, -1)

        # Attention is a sum of one term for each mention, so most of it is done M times, not P.
        keys = _heads(self.key(states)).transpose(2, 3) / KEY_SIZE**0.5
        near = self.near(offset.clamp(-REACH, REACH) + REACH).permute(0, 3, 1, 2)  # [B,2H,M,T]
        logits = is_subject[:, None] @ (_heads(subject_query) @ keys + near[:, :HEADS])
        logits = logits + is_object[:, None] @ (_heads(object_query) @ keys + near[:, HEADS:])
        side = offset.sign().to(states.dtype)
        between = ((is_subject @ side) * (is_object @ side) < 0)[:, None]
        outside, inside = self.between.weight[:, :, None, None]
        logits = logits + torch.where(between, inside, outside)
        is_word = ((place > 0) & (place < lengths[:, None] - 1))[:, None, None]
        attention = torch.where(is_word, logits, -1e4).softmax(-1)  # [B,H,P,T]
        context = (attention @ _heads(self.value(states))).transpose(1, 2).flatten(2)

        product = (is_subject @ subject_factor) * (is_object @ object_factor)
        features = self.join(torch.cat([context, product], -1))
        features = features + is_subject @ subject + is_object @ object_
        features = features + self.gap(_gap_bucket(mentions, pairs))
        for_classifier, for_matcher = features.chunk(2, -1)
        hidden = functional.gelu(self.classifier_tower(for_classifier))
        return hidden, for_matcher, context, attention.mean(1)


def _tower(width: int, out: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), nn.GELU(), nn.Linear(width, out))


def _heads(rows: Tensor) -> Tensor:
    return torch.unflatten(rows, 2, (HEADS, -1)).transpose(1, 2)


def _gap_bucket(mentions: Tensor, pairs: Tensor) -> Tensor:
    """The distance between a pair's mentions, in coarse steps, and which of them comes first."""
    starts, ends = mentions[..., 0], mentions[..., 1]
    subject, object_ = pairs[..., 0], pairs[..., 1]
    forward = starts.gather(1, object_) - ends.gather(1, subject)
    backward = starts.gather(1, subject) - ends.gather(1, object_)
    steps = torch.maximum(forward, backward)[..., None] >= torch.tensor(GAPS, device=pairs.device)
    return 2 * steps.long().sum(-1) + (forward > backward).long()
