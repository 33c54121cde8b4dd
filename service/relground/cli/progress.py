"""Progress on standard error, once work has taken a while."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2
LOG_SECONDS = 10  # Between lines, where they go to a file.


def counted(
    items: Iterable[T], what: str, total: int | None = None, show: bool = True
) -> Iterator[T]:
    live, started = sys.stderr.isatty(), time.monotonic()
    due, line = started + QUIET_SECONDS, ""
    try:
        for count, item in enumerate(items, 1):
            yield item
            if show and (now := time.monotonic()) > due:
                of = f" of {total:,}" if total else ""
                line = f"{count:,}{of} {what} in {now - started:,.0f} s"
                print(line, end="\r" if live else "\n", file=sys.stderr, flush=True)
                due = now + (0.2 if live else LOG_SECONDS)
    finally:
        if live and line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
