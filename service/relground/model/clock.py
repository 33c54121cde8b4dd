"""Where a model's time goes, for whoever wants to count it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

Stage = Literal["tokenising", "inference"]


class Clock:
    def __init__(self) -> None:
        self.report: Callable[[Stage, float], object] = lambda *_: None  # On several threads.

    @contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.report(stage, time.perf_counter() - started)
