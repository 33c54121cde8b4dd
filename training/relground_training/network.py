"""The torch model: an encoder with a tagger, and the pair head."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from relground.errors import InvalidInput
from relground.model.batching import by_length
from relground.model.pieces import CASE_COUNT, SpecialTokens, Vocabulary, padded
from relground.model.tags import TAG_COUNT
from relground.text.words import Span
from relground_training.loop import mixed_precision
from relground_training.pair_head import PairHead

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# On a CPU, plain attention is a third faster to train than the fused kernel at these lengths.
ENCODER_OPTIONS: dict[str, Any] = {"attn_implementation": "eager", "add_pooling_layer": False}


@dataclass(eq=False)
class Item:
    """A sentence as the network takes it. Spans count words; pairs index the mentions."""

    words: Sequence[str]
    mentions: Sequence[Span]
    pairs: Sequence[tuple[int, int]]

    @classmethod
    def of_pair(cls, words: Sequence[str], subject: Span, object_: Span) -> "Item":
        return cls(words, [subject, object_], [(0, 1)])

    def both_ways(self) -> "Item":
        return Item(self.words, self.mentions, [self.pairs[0], self.pairs[0][::-1]])

    def first_pair(self) -> "Item":
        return Item(self.words, self.mentions, self.pairs[:1])


class Outputs(NamedTuple):
    """Rows follow the items' order: one for each word in `tags`, one for each pair in the rest."""

    tags: Tensor
    odds: Tensor
    vectors: Tensor
    stance: Tensor


class _PooledDropout(nn.Dropout):
    """Cuts its mask from noise drawn once. Drawing each anew takes a tenth of a CPU's step."""

    _noise: ClassVar[dict[tuple[float, torch.dtype], Tensor]] = {}
    _SIZE = 1 << 22

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu and input.numel() < self._SIZE // 2):
            return super().forward(input)
        key = self.p, input.dtype
        if key not in self._noise:
            kept = torch.rand(self._SIZE, generator=torch.Generator().manual_seed(0)) >= self.p
            self._noise[key] = kept.to(input.dtype) / (1 - self.p)
        start = int(torch.randint(self._SIZE // 2, ()))
        return input * self._noise[key][start : start + input.numel()].view(input.shape)


class Encoder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        for name, module in list(transformer.named_modules()):
            if isinstance(module, nn.Dropout):
                transformer.set_submodule(name, _PooledDropout(module.p))
        # Frozen word vectors keep words that training never shows next to those that it does.
        words = transformer.get_input_embeddings().requires_grad_(False)
        self.case = nn.Embedding(CASE_COUNT, words.embedding_dim)
        nn.init.zeros_(self.case.weight)
        self.tagger = nn.Linear(transformer.config.hidden_size, TAG_COUNT)

    def forward(self, ids: Tensor, cases: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """States [B,T,D] and the tagger's log-probabilities [B,T,tags]."""
        padding = torch.arange(ids.shape[1], device=ids.device) >= lengths[:, None]
        states = self.transformer(
            inputs_embeds=self.transformer.get_input_embeddings()(ids) + self.case(cases),
            attention_mask=-1e4 * padding[:, None, None].float(),
        ).last_hidden_state
        return states, self.tagger(states).float().log_softmax(-1)


class Network(nn.Module):
    def __init__(
        self, transformer: Any, vocabulary: Vocabulary, relations: int, exclusive: bool
    ) -> None:
        super().__init__()
        transformer.config.use_cache = False
        self.vocabulary = vocabulary
        self.encoder = Encoder(transformer)
        self.head = PairHead(transformer.config.hidden_size, relations, exclusive)

    @classmethod
    def from_encoder(cls, name: str, relations: int, exclusive: bool) -> "Network":
        """New heads on a pretrained encoder, from the Hugging Face Hub or a folder."""
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
            transformer = AutoModel.from_pretrained(
                name, attention_probs_dropout_prob=0.0, **ENCODER_OPTIONS
            )
        except (OSError, TypeError, ValueError) as error:
            raise InvalidInput(
                f"cannot load {name!r} as a BERT-like model ({error}); "
                "give a name on the Hugging Face Hub or a folder",
                "--encoder",
            ) from error
        special = SpecialTokens(
            start=tokenizer.cls_token_id,
            end=tokenizer.sep_token_id,
            pad=tokenizer.pad_token_id,
            mask=tokenizer.mask_token_id,
            unknown=tokenizer.unk_token_id,
        )
        vocabulary = Vocabulary(tokenizer.backend_tokenizer, special)
        return cls(transformer, vocabulary, relations, exclusive)

    @property
    def device(self) -> torch.device:
        return self.head.classifier.weight.device

    def rates(self, encoder: float, heads: float) -> dict[nn.Module, float]:
        new = nn.ModuleList([self.encoder.case, self.encoder.tagger, self.head])
        return {self.encoder.transformer: encoder, new: heads}

    def forward(self, items: Sequence[Item], budget: int = 1024, exact: bool = False) -> Outputs:
        """Run the items in batches of similar length, of at most `budget` pieces each.

        Unless `exact`, it takes the fastest precision that the device has.
        """
        pieces = [self.vocabulary.pieces(item.words) for item in items]
        parts: list[tuple[Tensor, ...]] = []
        word_owners: list[int] = []
        pair_owners: list[int] = []
        for batch in by_length([len(one.ids) for one in pieces], budget):
            arrays = self.vocabulary.encoder_inputs([pieces[n] for n in batch])
            spans = [[*map(pieces[n].of, items[n].mentions)] or [Span(0, 1)] for n in batch]
            arrays["mentions"] = padded(spans, (0, 1))
            arrays["pairs"] = padded([items[n].pairs or [(0, 0)] for n in batch], (0, 0))
            ids, cases, lengths, mentions, pairs = (
                torch.from_numpy(array).to(self.device) for array in arrays.values()
            )
            # Only the encoder: a CPU compiles a bfloat16 kernel for each new shape, and the head's
            # shapes seldom repeat.
            with nullcontext() if exact else mixed_precision(self.device):
                states, tags = self.encoder(ids, cases, lengths)
            *by_pair, _ = self.head(states.float(), lengths, mentions, pairs)
            words = _rows([pieces[n].firsts[:-1] for n in batch], tags)
            kept = [range(len(items[n].pairs)) for n in batch]
            parts.append((words, *(_rows(kept, output) for output in by_pair)))
            word_owners += [n for n in batch for _ in items[n].words]
            pair_owners += [n for n in batch for _ in items[n].pairs]
        tags, *by_pair = map(torch.cat, zip(*parts, strict=True))
        word_order, pair_order = (
            torch.tensor(owners, device=self.device).argsort(stable=True)
            for owners in (word_owners, pair_owners)
        )
        return Outputs(tags[word_order], *(output[pair_order] for output in by_pair))

    @torch.no_grad()
    def predict(self, items: Sequence[Item]) -> Outputs:
        training = self.training
        outputs = self.eval().forward(items, 2048)
        self.train(training)
        return outputs


def _rows(columns: Sequence[Sequence[int]], batch: Tensor) -> Tensor:
    """`batch[row, column]` for the columns listed for each row."""
    flat = [row * batch.shape[1] + column for row, own in enumerate(columns) for column in own]
    index = torch.tensor(flat, dtype=torch.long, device=batch.device)
    return batch.flatten(0, 1).index_select(0, index)
