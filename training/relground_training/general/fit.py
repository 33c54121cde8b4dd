"""The full model's training loop, which resumes from its last checkpoint."""

from collections import Counter
from pathlib import Path
from typing import Any

import torch

from relground_training.general.labels import RELATIONS
from relground_training.general.objective import losses
from relground_training.general.sampler import Sampler
from relground_training.loop import Optimiser, best_device, progress, say
from relground_training.network import DEFAULT_ENCODER, Network

ENCODER_RATE = 2.5e-4
HEAD_RATE = 1e-3
CHECKPOINT_EVERY = 250


def fit(data: Path, work: Path, steps: int, seed: int) -> Network:
    checkpoint = work / f"checkpoint-{steps}-{seed}.pt"
    sampler = Sampler(data, work, seed)
    torch.manual_seed(seed)
    network = Network.from_encoder(DEFAULT_ENCODER, len(RELATIONS), exclusive=False)
    torch.nn.init.constant_(network.head.classifier.bias, -5.0)  # Few pairs are related.
    network.head.wording.requires_grad_(False)
    network.to(best_device()).train()
    optimiser = Optimiser(network.rates(ENCODER_RATE, HEAD_RATE), steps)
    parts: dict[str, Any] = {
        "network": network,
        "adam": optimiser.adam,
        "schedule": optimiser.schedule,
    }
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=network.device).items():
            parts[name].load_state_dict(state)
    done = optimiser.schedule.last_epoch
    sampler.rng.seed(f"{seed} {done}")
    totals: Counter[str] = Counter()
    numbers = progress(range(done + 1, steps + 1), "Training")
    for number, step in zip(numbers, sampler.steps(), strict=False):
        terms = losses(network, step)
        optimiser.step(torch.stack([*terms.values()]).sum())
        totals.update({name: term.item() for name, term in terms.items()})
        if number % CHECKPOINT_EVERY == 0 or number == steps:
            unfinished = checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
            say(
                ", ".join(f"{name} {total / (number - done):.3f}" for name, total in totals.items())
            )
            totals, done = Counter(), number
    return network.eval()
