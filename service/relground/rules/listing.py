"""Adding to a table of lists that other threads may be reading."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def listed(table: Mapping[K, list[V]], more: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """A copy with each value appended to its key's list. The other lists are shared."""
    added: dict[K, list[V]] = {}
    for key, value in more:
        added.setdefault(key, []).append(value)
    return {**table, **{key: table.get(key, []) + values for key, values in added.items()}}
