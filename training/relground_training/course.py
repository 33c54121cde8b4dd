"""Running a method's rounds: judging each, keeping the best, and resuming after an interruption."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol

import torch

from relground_training.loop import progress, say
from relground_training.network import Network


class Method(Protocol):
    rounds: list[int]  # The steps of each.
    parts: dict[str, Any]  # All that a round leaves to the next. Each has a `state_dict`.

    def begin(self, number: int) -> None: ...

    def step(self) -> float:
        """Learn from one batch, and return its loss."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # Of the run's files and options. Another run's checkpoint is not used.

    @classmethod
    def beside(cls, out: Path, fingerprint: str) -> "Checkpoint":
        out = out.resolve()
        return cls(out.with_name(f".{out.name}.checkpoint"), fingerprint)

    def load(self, device: torch.device) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        state: dict[str, Any] = torch.load(self.path, map_location=device)
        return state if state["fingerprint"] == self.fingerprint else None

    def save(self, state: dict[str, Any]) -> None:
        unfinished = self.path.with_suffix(".part")
        torch.save(state | {"fingerprint": self.fingerprint}, unfinished)
        unfinished.replace(self.path)


def shares_of(steps: int, count: int) -> list[int]:
    """`steps` in `count` nearly equal rounds, or in fewer if there are too few steps."""
    count = min(count, steps)
    return [(n + 1) * steps // count - n * steps // count for n in range(count)]


def run_course(
    method: Method,
    network: Network,
    rng: random.Random,
    judge: Callable[[], float] | None,
    checkpoint: Checkpoint,
) -> tuple[list[float], dict[int, float]]:
    """Each step's loss, and the judge's score by step. The network ends as after its best round."""
    state = checkpoint.load(network.device) or {"losses": [], "scores": {}, "best": None}
    losses: list[float] = state["losses"]
    scores: dict[int, float] = state["scores"]
    if losses:
        say(f"Resuming after step {len(losses)}")
        for name, part in method.parts.items():
            part.load_state_dict(state["parts"][name])
    edges, seed = [0, *accumulate(method.rounds)], rng.getrandbits(48)
    network.train()
    for step in progress(range(len(losses), edges[-1]), "Training"):
        if step in edges:
            # Seeded by round, a resumed run ends as an unbroken one does.
            rng.seed(seed + step)
            torch.manual_seed(seed + step)
            method.begin(edges.index(step))
        losses.append(method.step())
        if step + 1 in edges:
            if judge:
                scores[step + 1] = judge()
                say(f"Step {step + 1}: dev F1 {scores[step + 1]:.3f}")
                if scores[step + 1] >= max(scores.values()):
                    state["best"] = copy.deepcopy(network.state_dict())
            state["parts"] = {name: part.state_dict() for name, part in method.parts.items()}
            checkpoint.save(state)
    if state["best"]:
        network.load_state_dict(state["best"])
    network.eval()
    return losses, scores
