"""Parquet files, read a few rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from relground.errors import InvalidInput, needing

_ROWS_AT_A_TIME = 256


def row_groups(path: Path) -> list[tuple[int, int]]:
    """The number of rows and of bytes, unpacked, in each."""
    with _opened(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]


def parquet_rows(path: Path, wanted: range | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its number, from 1. Row groups that have none of `wanted` are not read."""
    with _opened(path) as file:
        wanted = wanted or range(1, file.metadata.num_rows + 1)
        number = 1
        for group in range(file.num_row_groups):
            end = number + file.metadata.row_group(group).num_rows
            for batch in file.iter_batches(_ROWS_AT_A_TIME, [group]) if end > wanted.start else ():
                if number >= wanted.stop:
                    return
                if number + len(batch) > wanted.start:
                    rows = enumerate(batch.to_pylist(), number)
                    yield from ((at, row) for at, row in rows if at in wanted)
                number += len(batch)
            number = end


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with needing("ray"):
        from pyarrow import ArrowException, parquet
    try:
        with path.open("rb") as source:
            yield parquet.ParquetFile(source)
    except (ArrowException, OSError, UnicodeDecodeError) as error:
        message = f"cannot read it as Parquet ({error}); check the file"
        raise InvalidInput(message, str(path)) from None
