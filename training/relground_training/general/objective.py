"""The losses of one training step of the general model."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from relground.model.items import Item
from relground.model.tags import encode_tags
from relground_training.encoders.pair_head import VECTOR_SIZE
from relground_training.general.labels import RELATIONS
from relground_training.general.sampler import Step
from relground_training.general.sentence import Truth
from relground_training.network import Network

SHARPNESS = 14.0  # Cosines are multiplied by this to give logits.
MIDPOINT = 0.5  # The cosine at which a pair of average linkedness matches a rule.

FALSE, STATED, UNKNOWN, DENIED = range(4)
_CODES = {Truth.STATED: STATED, Truth.UNSURE: UNKNOWN, Truth.DENIED: DENIED}
_IGNORED = -100
_NEVER = -1e4


@dataclass
class Targets:
    truth: Tensor  # [pairs, labels, 2]: of each pair, and of its reverse
    weight: Tensor  # [pairs], of a negative in the classifier's loss
    denial: Tensor  # [pairs, 2]: the target and its weight


def _targets(step: Step, labels: list[str], device: torch.device) -> Targets:
    column = {label: number for number, label in enumerate(labels)}
    truth = np.zeros((sum(map(len, step.pairs)), len(labels), 2), np.int64)
    weights, denials = [], []
    rows = iter(truth)
    for sentence, weight, pairs in zip(step.sentences, step.weights, step.pairs, strict=True):
        affirmative = not any(Truth.DENIED in facts.values() for facts in sentence.facts.values())
        for pair, row in zip(pairs, rows, strict=False):
            both = set()
            for ordered, codes in zip((pair, pair[::-1]), row.T, strict=True):
                facts = sentence.facts.get(ordered, {})
                if ordered not in sentence.facts:
                    codes[:] = UNKNOWN
                    wrong = sentence.wrong.get(ordered, frozenset()) & column.keys()
                    codes[[column[label] for label in wrong]] = FALSE
                for label in facts.keys() & column.keys():
                    codes[column[label]] = _CODES[facts[label]]
                both |= {*facts.values()} - {Truth.UNSURE}
            clear = 1.0 if len(both) == 1 else 0.05 * (affirmative and pair in sentence.facts)
            denials.append((float(both == {Truth.DENIED}), clear))
            weights.append(weight)
    return Targets(*(torch.tensor(rows, device=device) for rows in (truth, weights, denials)))


def ranking_loss(logits: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Cross-entropy of each positive against its row's negatives, averaged within each row."""
    rivals = logits.masked_fill(~negative, _NEVER).logsumexp(1, keepdim=True)
    by_row = (functional.softplus(rivals - logits) * positive).sum(1) / positive.sum(1).clamp(min=1)
    return by_row.sum() / positive.any(1).sum().clamp(min=1)


def _meaning(vectors: Tensor) -> Tensor:
    """The half of the matcher's vectors that is trained. `whitening` sets the other."""
    return functional.normalize(vectors[:, :VECTOR_SIZE], dim=-1)


def losses(network: Network, step: Step) -> dict[str, Tensor]:
    device = network.device
    pairs = [list(own) for own in step.pairs]
    for number, pair, _ in step.echoes:
        pairs[number].append(pair)
    is_echo = [
        n >= len(own) for own, all_ in zip(step.pairs, pairs, strict=True) for n in range(len(all_))
    ]
    echo = torch.tensor(is_echo, device=device)
    items = [Item(s.words, s.mentions, own) for s, own in zip(step.sentences, pairs, strict=True)]
    read = network.forward(items)
    # Each rule is read both ways round, at no cost to the encoder. Swapped, it is a hard negative
    # for its own pairs, and the rule of a user who names the relation from its other end.
    rules = [*step.rules, *(rule for *_, rule in step.echoes)]
    ruled = network.forward([replace(rule, pairs=[(0, 1), (1, 0)]) for rule in rules])
    rule_vectors, echo_vectors = _meaning(ruled.vectors).split(
        [2 * len(step.rules), 2 * len(step.echoes)]
    )

    vectors = _meaning(read.vectors)

    labels = list(dict.fromkeys([*RELATIONS, *step.labels]))
    targets = _targets(step, labels, device)
    count = len(step.sentences)
    tags = [
        tag
        for s in step.sentences
        for tag in (
            [_IGNORED] * len(s.words)
            if s.entities is None
            else encode_tags(len(s.words), s.entities)
        )
    ]
    tagger = functional.nll_loss(read.tags, torch.tensor(tags, device=device), reduction="sum")

    truth = targets.truth[:, : len(RELATIONS), 0]
    weight = torch.where(truth == FALSE, targets.weight[:, None], truth != UNKNOWN)
    classifier = functional.binary_cross_entropy_with_logits(
        read.odds[~echo], (truth == STATED).float(), weight, reduction="sum"
    )
    link, denial = read.stance[~echo].unbind(1)
    denied = functional.binary_cross_entropy_with_logits(
        denial, targets.denial[:, 0], targets.denial[:, 1], reduction="sum"
    )
    rules_affirm = functional.softplus(ruled.stance[: len(rule_vectors), 1]).sum()

    truth = targets.truth[:, [labels.index(label) for label in step.labels]].flatten(1)
    positive, negative = truth == STATED, truth == FALSE
    logits = SHARPNESS * (vectors[~echo] @ rule_vectors.T - MIDPOINT)
    # A denied pair still resembles its rule: only the link may turn it down.
    linked = torch.where(truth == DENIED, logits.detach(), logits) + link[:, None]
    matches = (functional.softplus(-linked) * positive).sum(1) / positive.sum(1).clamp(min=1)
    captures = linked.masked_fill(~negative & (truth != DENIED), _NEVER).logsumexp(1)

    echoes = SHARPNESS * vectors[echo] @ echo_vectors.T
    own = torch.eye(len(echo_vectors), dtype=torch.bool, device=device)[::2]
    return {
        "tagger": 0.5 * tagger / count,
        "classifier": 0.9 * classifier / count,
        "denial": (denied + 0.1 * rules_affirm) / count,
        "rule for pair": ranking_loss(logits, positive, negative),
        "pair for rule": 0.5 * ranking_loss(linked.T, positive.T, negative.T),
        "threshold": 0.3 * (matches.sum() + functional.softplus(captures).sum()) / count,
        "echo": 0.3 * ranking_loss(echoes, own, ~own),
    }
