"""Word vectors with no context, as the encoder under a recurrent head."""

from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers
from torch import Tensor, nn
from torch.nn import functional

from relground.errors import InvalidInput, excerpt
from relground.formats.files import numbered, read_lines
from relground.model.pieces import SpecialTokens, Vocabulary
from relground_training.encoders.base import Encoder, Rows

# GloVe's files list the most frequent words first. Past these, only the corpus's are kept.
COMMON_WORDS = 50_000
_SPECIAL = ("[PAD]", "[START]", "[END]", "[MASK]", "[UNKNOWN]")


class WordVectors(Encoder):
    longest = 508

    def __init__(self, kind: str, table: Tensor) -> None:
        super().__init__(table.shape[1], table.shape[1])
        self.kind = kind
        self.words = nn.Embedding.from_pretrained(table)

    def read(self, rows: Rows) -> Tensor:
        return functional.layer_norm(self.words(rows.ids), [self.width]).add(self.case(rows.cases))

    def inner_states(self, rows: Rows) -> tuple[Tensor, Tensor]:
        vectors = self.read(rows)
        return vectors, vectors

    def settings(self) -> dict[str, Any]:
        return {"model_type": self.kind, "table": [*self.words.weight.shape]}


def read_glove(path: Path, wanted: Container[str]) -> tuple[Tensor, Vocabulary]:
    """A word and its numbers on each line. Case is ignored, and the first spelling wins."""
    vectors: dict[str, Any] = {}
    width = 0
    for number, line in numbered(read_lines(path)):
        word, _, rest = line.strip(" \t\r\n").replace("\t", " ").partition(" ")
        word = word.lower()
        if not vectors and word.isdigit() and rest.isdigit():
            continue  # word2vec's and fastText's first line gives the sizes.
        if word in vectors or (len(vectors) >= COMMON_WORDS and word not in wanted):
            continue
        parts = rest.split()
        width = width or len(parts)
        try:
            # A few of GloVe's own "words" hold spaces. No word of ours does.
            vector = np.array(parts[-width:], np.float32)
            if len(parts) < max(width, 2) or not np.isfinite(vector).all():
                raise ValueError
        except ValueError:
            expected = f"a word and {width} numbers" if vectors else "a word and its numbers"
            message = f"expected {expected}, but found {excerpt(line.strip())}; give GloVe's format"
            raise InvalidInput(message, f"{path}, line {number}") from None
        if len(parts) == width:
            vectors[word] = vector
    if not vectors:
        raise InvalidInput(
            "the file holds no vector; give a word and its numbers a line", str(path)
        )
    table = torch.from_numpy(np.stack([*vectors.values()]))
    ids = {word: number for number, word in enumerate([*_SPECIAL, *vectors])}
    tokenizer = Tokenizer(models.WordLevel(ids, _SPECIAL[-1]))
    tokenizer.normalizer = normalizers.Lowercase()
    special = SpecialTokens(pad=0, start=1, end=2, mask=3, unknown=4)
    return torch.cat([torch.randn(len(_SPECIAL), width), table]), Vocabulary(tokenizer, special)
