"""What every training loop needs: a device, a precision, an optimiser and a progress display."""

import os
import random
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from rich.console import Console
from rich.progress import track

T = TypeVar("T")

WARM_UP = 0.06
LOG_SECONDS = 20


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed_everything(seed: int) -> random.Random:
    torch.manual_seed(seed)
    if torch.cuda.is_available():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Needed for the next line.
        torch.use_deterministic_algorithms(True, warn_only=True)
    return random.Random(seed)


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


class Optimiser:
    """AdamW with clipping, a rate for each module, a warm-up and a linear decay."""

    def __init__(
        self, rates: Mapping[torch.nn.Module, float], steps: int, decay: float = 0.01
    ) -> None:
        groups = [[p for p in module.parameters() if p.requires_grad] for module in rates]
        self._parameters = [parameter for group in groups for parameter in group]
        self.adam = torch.optim.AdamW(
            [{"params": g, "lr": rate} for g, rate in zip(groups, rates.values(), strict=True)],
            betas=(0.9, 0.98),
            weight_decay=decay,
            fused=True,
        )
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.adam, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
        )

    def step(self, loss: torch.Tensor) -> None:
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self.adam.step()
        self.schedule.step()
        self.adam.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self.adam.state_dict(), "schedule": self.schedule.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.adam.load_state_dict(state["adam"])
        self.schedule.load_state_dict(state["schedule"])


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Sequence[T], title: str) -> Iterator[T]:
    """Show the time left on standard error: a bar on a terminal, else a line now and then."""
    if sys.stderr.isatty():
        yield from track(items, title, console=Console(stderr=True))
        return
    started, due = time.monotonic(), 0.0
    for done, item in enumerate(items, 1):
        yield item
        spent = time.monotonic() - started
        if spent >= due or done == len(items):
            due = spent + LOG_SECONDS
            left = timedelta(seconds=round(spent / done * (len(items) - done)))
            say(f"{title}: {done}/{len(items)}, {left} left")
