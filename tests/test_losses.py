"""Each loss against values worked out by hand, with `math` alone."""

from math import exp, log

import pytest
import torch

from relground_training import classes, probe
from relground_training.calibrate import best_threshold, calibration_error, fit_logistic
from relground_training.general.objective import ranking_loss
from relground_training.keeping import keeping_loss
from relground_training.nero import losses
from relground_training.nero.pseudo_labels import balancing_bias, related_share
from relground_training.network import Outputs

CHANCES = torch.tensor([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]])
# What smoothing adds for each row: 0.1 of the mean over the two relations.
SPREAD = [-0.05 * (log(0.7) + log(0.2)), -0.05 * (log(0.1) + log(0.5))]


def test_log_odds_become_chances_with_no_relation_last():
    odds = CHANCES[:, :2].logit()
    assert torch.allclose(classes.class_log_chances(odds).exp(), CHANCES, atol=1e-6)


def test_the_loss_on_matched_pairs_and_on_rules():
    loss = classes.labelled_loss(CHANCES.log(), torch.tensor([0, 2]))
    assert loss.item() == pytest.approx((sum(SPREAD) - 0.9 * (log(0.7) + log(0.4))) / 2)
    assert classes.labelled_loss(CHANCES[:0], torch.tensor([], dtype=torch.long)).item() == 0


def test_a_pair_is_scored_with_its_reverse():
    # Reversed, relation 0 is relation 1, and relation 1 is no relation.
    both = classes.both_ways(CHANCES[:1].log(), CHANCES[1:].log(), torch.tensor([1, 2]))
    assert both.tolist() == [pytest.approx([log(0.7 * 0.5) / 2, log(0.2 * 0.4) / 2, log(0.1)])]


def test_clustering_loss():
    # Cosines: a·b 0.6, a·c 0, a·d -1, b·c 0.8, b·d -0.6, c·d 0. Rule c is alone in its relation.
    vectors = torch.tensor([[1.0, 0], [0.6, 0.8], [0, 1], [-1, 0]])
    loss = losses.clustering_loss(vectors, torch.tensor([0, 0, 1, 0]))
    by_rule = [2**2 + 0, 1.6**2 + 0.8**2, 0 + 0.8**2, 2**2 + 0]
    assert loss.item() == pytest.approx(sum(by_rule) / 4)


def test_unmatched_loss_sums_its_terms_and_passes_no_gradient_to_the_weights():
    confidence = torch.tensor([0.9, 0.7], requires_grad=True)
    log_chances = CHANCES.log().requires_grad_()
    loss = losses.unmatched_loss(log_chances, classes.smoothed(torch.tensor([0, 1]), 2), confidence)
    first = exp(0.9) / (exp(0.9) + exp(0.7))
    rows = SPREAD[0] - 0.9 * log(0.7), SPREAD[1] - 0.9 * log(0.5)
    assert loss.item() == pytest.approx(first * rows[0] + (1 - first) * rows[1])
    loss.backward()
    assert confidence.grad is None


def test_keeping_loss():
    def outputs(tags, vector, stance):
        return Outputs(
            torch.tensor([tags]).log(), None, torch.tensor([vector]), torch.tensor([stance])
        )

    student = outputs([0.5, 0.5], [1.0, 0.0], [0.5, 3.0])
    teacher = outputs([0.9, 0.1], [0.6, 0.8], [0.0, 0.0])
    divergence = 0.9 * log(0.9 / 0.5) + 0.1 * log(0.1 / 0.5)
    expected = divergence + 1.5 * 0.4 + 0.05 * 0.125 + 0.5 * (log(1 + exp(3)) - 1.5)
    assert keeping_loss(student, teacher).item() == pytest.approx(expected)


def test_ranking_loss_skips_unknown_columns_and_rows_with_no_positive():
    logits = torch.tensor([[2.0, 1.0, 0.0, 9.0], [5.0, 5.0, 5.0, 5.0]])
    positive = torch.tensor([[True, False, False, False], [False] * 4])
    negative = torch.tensor([[False, True, True, False], [True] * 4])
    expected = -log(exp(2) / (exp(2) + exp(1) + exp(0)))
    assert ranking_loss(logits, positive, negative).item() == pytest.approx(expected)


def test_balancing_gives_a_close_call_to_the_rarer_relation_and_spares_a_reverse():
    # The third relation is the first one's reverse, and no pair has it.
    evidence = torch.tensor([[9.0, 0, 0]] * 20 + [[1.0, 0.8, 0]])
    bias = balancing_bias(evidence, torch.tensor([[1.0, 0], [0, 1], [1, 0]]))
    assert (evidence + bias).argmax(1).tolist() == [0] * 20 + [1]
    assert bias[0] == bias[2]


def test_a_bias_gives_the_wanted_shares():
    evidence = torch.randn(200, 3, generator=torch.Generator().manual_seed(0))
    shares = (evidence + classes.bias_towards(CHANCES[0], evidence)).softmax(1).mean(0)
    assert torch.allclose(shares, CHANCES[0], atol=1e-3)


def test_the_related_share_is_at_least_that_of_exact_matches():
    assert related_share(torch.tensor([1.0] + [0] * 9)) == pytest.approx(0.1)
    assert related_share(torch.tensor([0.8] * 10)) > 0.8


def test_the_probe_does_not_let_a_wrong_label_confirm_itself():
    # Each pair has its class's feature, and one that is its own alone.
    labels = torch.tensor([0, 1] * 10)
    features = torch.cat([3 * torch.eye(2)[labels], 30 * torch.eye(20)], 1)
    view, wrong = probe.View(features, 0 * features), labels.index_fill(0, torch.tensor(0), 1)
    scores = probe.held_out_scores([view, view], wrong, torch.ones(20), torch.tensor([2, 2]))
    assert scores[:, :2].argmax(1).tolist() == labels.tolist()


def test_a_logistic_fit_recovers_the_rates():
    scores, right = [0] * 4000 + [1] * 4000, ([1] + [0] * 3) * 1000 + ([1] * 3 + [0]) * 1000
    fitted = fit_logistic([scores], torch.tensor(right).numpy(), (1, 0))
    assert fitted == pytest.approx((2 * log(3), -log(3)), abs=0.01)


def test_the_threshold_parts_right_from_wrong():
    assert 0.7 < best_threshold([0.6, 0.7, 0.9, 0.95], [False, False, True, True], 2) <= 0.9


def test_calibration_error():
    error = calibration_error([0.95, 0.95, 0.55, 0.55], [True, True, False, False])
    assert error == pytest.approx((0.05 + 0.55) / 2)
