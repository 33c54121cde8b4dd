"""A large tagger, tuned to Re-DocRED's conventions, that labels entities for the small one."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from relground.model.batching import by_length
from relground.model.tags import TAG_COUNT, decode_entities, encode_tags
from relground.text.words import Span
from relground_training.general.sentence import Sentence
from relground_training.loop import Optimiser, best_device, mixed_precision, progress

TEACHER = "dslim/bert-base-NER"
EPOCHS = 2


def tag_entities(gold: Sequence[Sentence], untagged: Sequence[Sentence], cache: Path) -> None:
    """Fill in `entities` on `untagged`. The teacher runs only if `cache` lacks one of them."""
    known = json.loads(cache.read_text(encoding="utf-8")) if cache.exists() else {}
    missing = sorted({" ".join(sentence.words) for sentence in untagged} - known.keys())
    if missing:
        teacher = _Teacher()
        teacher.tune(gold)
        known.update(zip(missing, teacher.tag([text.split(" ") for text in missing]), strict=True))
        cache.write_text(json.dumps(known), encoding="utf-8")
    for sentence in untagged:
        found = known[" ".join(sentence.words)]
        sentence.entities = {Span(start, end): kind for start, end, kind in found}


class _Teacher:
    def __init__(self) -> None:
        torch.manual_seed(0)
        self.device = best_device()
        self.tokenizer: Any = AutoTokenizer.from_pretrained(TEACHER)
        self.model: Any = AutoModelForTokenClassification.from_pretrained(
            TEACHER,
            num_labels=TAG_COUNT,
            ignore_mismatched_sizes=True,
            attn_implementation="eager",
            attention_probs_dropout_prob=0.0,
        ).to(self.device)
        self.model.get_input_embeddings().requires_grad_(False)

    def _logits(self, sentences: Sequence[list[str]]) -> list[torch.Tensor]:
        """For each sentence, [words, tags] at the first piece of each word."""
        batch = self.tokenizer(
            list(sentences), is_split_into_words=True, padding=True, return_tensors="pt"
        )
        with mixed_precision(self.device):
            logits = self.model(**batch.to(self.device)).logits.float()
        rows = []
        for row, words in enumerate(sentences):
            first = {word: at for at, word in reversed(list(enumerate(batch.word_ids(row))))}
            rows.append(logits[row, [first.get(word, 0) for word in range(len(words))]])
        return rows

    def tune(self, gold: Sequence[Sentence]) -> None:
        batches = by_length([len(sentence.words) for sentence in gold], 400) * EPOCHS
        random.Random(0).shuffle(batches)
        optimiser = Optimiser({self.model.bert: 6e-5, self.model.classifier: 2e-3}, len(batches))
        self.model.train()
        for batch in progress(batches, "Tuning the teacher"):
            sentences = [gold[index] for index in batch]
            logits = torch.cat(self._logits([sentence.words for sentence in sentences]))
            tags = [tag for s in sentences for tag in encode_tags(len(s.words), s.entities or {})]
            target = torch.tensor(tags, device=self.device)
            optimiser.step(torch.nn.functional.cross_entropy(logits, target))

    @torch.no_grad()
    def tag(self, sentences: Sequence[list[str]]) -> list[list[tuple[int, int, str]]]:
        self.model.eval()
        found: list[list[tuple[int, int, str]]] = [[] for _ in sentences]
        for batch in progress(by_length([*map(len, sentences)], 1500), "Tagging with the teacher"):
            rows = self._logits([sentences[index] for index in batch])
            for index, logits in zip(batch, rows, strict=True):
                entities = decode_entities(logits.softmax(-1).cpu().numpy())
                found[index] = [(*span, typing.confirmed[0]) for span, typing in entities]
        return found
