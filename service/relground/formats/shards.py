"""Dividing files into pieces of work that can be read apart from each other."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from relground.errors import InvalidInput
from relground.formats.files import raw_lines
from relground.formats.parquet import row_groups
from relground.formats.reading import (
    JSON_LINES,
    PARQUET,
    OnBad,
    json_lines_records,
    parquet_records,
    read_records,
)
from relground.formats.record import Record

SHARD_BYTES = 1_000_000


@dataclass(frozen=True)
class Piece:
    """A whole file or, with a `count`, so many of its lines or rows."""

    path: Path
    first: int = 1
    count: int | None = None
    offset: int = 0  # Of its first line, in bytes.

    def records(self, bad: OnBad) -> Iterator[Record]:
        try:
            if self.count is None:
                yield from read_records(self.path, bad=bad)
            elif self.path.suffix.lower() == PARQUET:
                yield from parquet_records(
                    self.path, range(self.first, self.first + self.count), bad
                )
            else:
                lines = islice(raw_lines(self.path, self.offset), self.count)
                yield from json_lines_records(self.path, lines, self.first, bad)
        except InvalidInput as error:
            if getattr(
                error.__context__, "errno", None
            ):  # The file may be fine, and its disk away.
                raise
            bad(InvalidInput(f"{error.message}. The rest of the file was not read", error.field))


def shards(files: Iterable[Path], size: int) -> list[list[Piece]]:
    """Each of about `size` bytes. Only JSON Lines and Parquet files can be divided."""
    found: list[list[Piece]] = []
    room = 0
    for file in files:
        for piece, weight in _pieces(file, size):
            if room <= 0 or weight >= size:
                found.append([])
                room = size
            found[-1].append(piece)
            room -= weight
    return found


def _pieces(path: Path, size: int) -> Iterator[tuple[Piece, int]]:
    suffix, weight, first = path.suffix.lower(), path.stat().st_size, 1
    if suffix == PARQUET:
        try:
            groups = row_groups(path)
        except InvalidInput:  # Reading it whole will set it aside, with this reason.
            yield Piece(path), 0
            return
        for rows, unpacked in groups:
            step = max(1, math.ceil(rows * size / max(unpacked, size)))
            for at in range(0, rows, step):
                yield Piece(path, first + at, min(step, rows - at)), min(size, unpacked)
            first += rows
    elif suffix in JSON_LINES and weight > size:
        with path.open("rb") as file:
            while block := file.read(size) + file.readline():
                count = len(block.splitlines())
                yield Piece(path, first, count, file.tell() - len(block)), len(block)
                first += count
    else:
        yield Piece(path), weight
