"""DualRE's training loop. Self-training, the ensemble and labels alone are settings of it."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from relground.training_options import DualReOptions
from relground_training import probe, variations
from relground_training.classes import bias_towards, draw, smoothed, unsmoothed
from relground_training.course import shares_of
from relground_training.dualre import selection
from relground_training.dualre.losses import pairwise_loss, pointwise_loss
from relground_training.dualre.partners import FrozenRetriever, NetworkPartner, Partner
from relground_training.encoders.transformer import Transformer
from relground_training.lessons import Lessons
from relground_training.loop import Optimiser
from relground_training.nero.losses import WEIGHTS
from relground_training.nero.pseudo_labels import Grounding

RATES = 2.5e-4, 1e-3  # Of the encoder and the heads.
ROUNDS = 10  # Each promotes this part of the corpus.
LAST_ROUNDS = 2  # These go on with all that was promoted.
FIRST_ROUND = 0.28  # The share of steps on the labelled pairs alone.
PROMOTING = 0.3  # The share of the other steps that the promoting rounds take.
LABELLED_ALONE, LABELLED, PROMOTED, RULES = 16, 6, 28, 4  # Sentences in one step.
ANONYMITY = 0.1
ALPHA, BETA = 0.5, 2.0  # A promoted pair weighs p and q to these powers for the two models.
RULES_EVIDENCE = 0.7  # Its weight beside the predictor's.
SHARPNESS = 1.5  # Multiplies the mean log-chances that a promoted label is made of.
RANKS_SPREAD = 1.5  # The standard deviation given to a pairwise retriever's logits.
LATEST = 0.2  # The least weight of the latest round in a label.
SAMPLING_ERROR = 0.12  # Shares this far apart in all may still be of one population.


class Promotions(nn.Module):
    """What is known of each pair of the corpus."""

    round: Tensor  # That promoted it, or 0.
    label: Tensor
    predictor: Tensor  # p(y|x): the chance of `label`.
    partner: Tensor  # q(x, y)
    evidence: Tensor  # [pairs, classes]
    chances: Tensor  # [pairs, classes]: what the predictor is taught.
    shares: Tensor  # Of each class among the labels.

    def __init__(self, count: int, classes: int) -> None:
        super().__init__()
        self.evidence, self.chances = (nn.Buffer(torch.zeros(count, classes)) for _ in range(2))
        self.shares = nn.Buffer(torch.zeros(classes))
        self.round, self.label = (nn.Buffer(torch.zeros(count, dtype=torch.long)) for _ in range(2))
        self.predictor, self.partner = (nn.Buffer(torch.ones(count)) for _ in range(2))


class DualRe:
    def __init__(self, lessons: Lessons, steps: int, options: DualReOptions) -> None:
        self._lessons, self._options = lessons, options
        network, task = lessons.network, lessons.task
        alone = options.method == "labels-only"
        first = steps if alone else math.ceil(FIRST_ROUND * steps)
        promoting = shares_of(math.ceil(PROMOTING * (steps - first)), ROUNDS)
        rest = shares_of(steps - first - sum(promoting), LAST_ROUNDS)
        self.rounds = [*shares_of(first, 2 if alone else 1), *promoting, *rest]
        self._k = math.ceil(len(task.corpus) / max(1, len(promoting)))
        self._labels = network.tensor([pair.label for pair in task.labelled])
        self._optimiser = Optimiser(network.rates(*RATES), steps)
        self.promotions = Promotions(len(task.corpus), len(task.relations) + 1).to(network.device)
        self.parts: dict[str, Any] = {
            "network": network,
            "optimiser": self._optimiser,
            "promotions": self.promotions,
        }
        unsuited = [
            [not pair.suits(own) for own in task.relations] + [False] for pair in task.corpus
        ]
        self._unsuited = network.tensor(unsuited)
        self._partner: Partner | None = None
        self._rules_evidence: Tensor | None = None
        if not alone:
            self._prepare(steps)

    def _prepare(self, steps: int) -> None:
        lessons, method = self._lessons, self._options.method
        network, task = lessons.network, lessons.task
        loss = {"pointwise": pointwise_loss, "pairwise": pairwise_loss}.get(method)
        frozen = loss if isinstance(network.encoder, Transformer) else None
        corpus, labelled = ([pair.item for pair in own] for own in (task.corpus, task.labelled))
        items = [*corpus, *lessons.rule_items, *labelled]
        views = probe.views(network, items) if frozen or task.rules else []
        if task.rules:
            grounding = Grounding(lessons, WEIGHTS)
            self._rules_evidence = grounding.spread(views)
        if frozen:
            rows = [*range(len(corpus)), *range(len(items) - len(labelled), len(items))]
            view = probe.View(*(way[rows] for way in probe.joined(*views)))
            self._partner = FrozenRetriever(view, lessons.reverses, frozen, len(self.rounds))
        elif method != "self-training":
            self._partner = NetworkPartner(lessons, task.corpus + task.labelled, loss, RATES, steps)
        if self._partner:
            self.parts |= {"partner": self._partner, "partner's optimiser": self._partner.optimiser}

    def begin(self, number: int) -> None:
        late = 0 < number == len(self.rounds) - 1
        self._lessons.margins = variations.FAR if late else variations.NEAR
        if number and self._options.method != "labels-only":
            if self._partner:
                labels = torch.cat([self.promotions.label, self._labels])
                promoted = self._weights(self.promotions.partner, BETA)
                weights = torch.cat([promoted, torch.ones_like(self._labels)])
                self._partner.learn(labels, weights, self.rounds[number - 1])
            self._promote(number)
        self._promoted_weights = self._weights(self.promotions.predictor, ALPHA)

    def _weights(self, scores: Tensor, power: float) -> Tensor:
        return (self.promotions.round > 0) * scores ** (0 if self._options.equal_weights else power)

    def _promote(self, number: int) -> None:
        lessons, promotions = self._lessons, self.promotions
        corpus = lessons.task.corpus
        evidence = lessons.guess(corpus).log_chances - 20 * self._unsuited
        if self._rules_evidence is not None:
            evidence = _with_rules(evidence, self._rules_evidence)
        chances = evidence.softmax(1)
        waiting = (promotions.round == 0).nonzero()[:, 0]
        k = min(self._k, len(waiting))
        labels = chances[waiting].argmax(1)
        ours = theirs = selection.prediction_ranks(chances[waiting], labels)
        scores = chances
        if self._partner:
            logits = self._partner.logits(len(corpus))
            if self._options.method == "pairwise":
                # Ranking fixes neither a class's level nor the scale, and a label needs both.
                logits = logits - logits.mean(0)
                logits = RANKS_SPREAD * logits / logits.std(correction=0).clamp(min=1e-6)
            evidence = evidence + logits.log_softmax(1)
            if self._options.method == "ensemble":
                scores = logits.softmax(1)
                theirs = selection.prediction_ranks(scores[waiting], labels)
            else:
                scores = logits.sigmoid()
                sample = (
                    labels[ours <= 3 * k] if self._options.prior == "predicted" else self._labels
                )
                prior = selection.label_shares(sample, chances.shape[1])
                theirs = selection.retrieval_ranks(logits[waiting], labels, prior)
        promotions.round[waiting[selection.select(ours, theirs, k)]] = number
        # Labels are not final. Each round has a say, since later ones have learned them by heart.
        promotions.evidence = torch.lerp(promotions.evidence, evidence, max(1 / number, LATEST))
        if number == 1:
            promotions.shares = self._class_shares(chances)
        # The classes keep their shares, since self-labelling feeds whichever is ahead.
        evidence = promotions.evidence + bias_towards(promotions.shares, promotions.evidence)
        promotions.label = evidence.argmax(1)
        chances = promotions.chances = (SHARPNESS * evidence / (1 + bool(self._partner))).softmax(1)
        promotions.predictor, promotions.partner = (
            own.gather(1, promotions.label[:, None])[:, 0] for own in (chances, scores)
        )

    def _class_shares(self, chances: Tensor) -> Tensor:
        """The corpus's: those of the labels, unless the predictor shows them to be no sample."""
        labelled = selection.label_shares(self._labels, chances.shape[1])
        predicted = unsmoothed(chances).mean(0)
        apart = (labelled - predicted).abs().sum() / 2
        return torch.lerp(labelled, predicted, (apart / SAMPLING_ERROR - 1).clamp(0, 1))

    def step(self) -> float:
        lessons, task = self._lessons, self._lessons.task
        promoted = draw(self._promoted_weights, PROMOTED)
        count = min(len(task.labelled), LABELLED if promoted else LABELLED_ALONE)
        labelled = lessons.rng.sample(range(len(task.labelled)), count)
        rules, items = lessons.rules(RULES) if task.rules else ([], [])
        items += [lessons.varied(task.labelled[n], 0, ANONYMITY) for n in labelled]
        items += [lessons.varied(task.corpus[n], 0, ANONYMITY) for n in promoted]
        given = smoothed(
            torch.cat([lessons.rule_labels[rules], self._labels[labelled]]), len(task.relations)
        )
        wanted = torch.cat([given, self.promotions.chances[promoted]])
        (read,), upkeep = lessons.read(items)
        loss = upkeep - (wanted * read.log_chances).sum(1).mean()
        self._optimiser.step(loss)
        return loss.item()


def _with_rules(log_chances: Tensor, evidence: Tensor) -> Tensor:
    """Rules have a say in which relation a pair has. Whether it has one, labels know better."""
    relations, none = log_chances[:, :-1], log_chances[:, -1:]
    which = (relations + RULES_EVIDENCE * evidence).log_softmax(1)
    return torch.cat([which + relations.logsumexp(1, keepdim=True), none], 1)
