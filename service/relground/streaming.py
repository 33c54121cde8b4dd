"""Extracting from any number of records in flat memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from relground.errors import InvalidInput, naming
from relground.extractor import Extractor
from relground.formats.reading import OnBad, stop
from relground.formats.record import Record
from relground.results import Extraction

# Enough for full batches, and little enough that memory stays flat.
CHARACTERS_AT_A_TIME = 100_000
DOCUMENTS_AT_A_TIME = 1000


def extracted(
    extractor: Extractor, records: Iterable[Record], bad: OnBad = stop, **options: Any
) -> Iterator[tuple[Record, Extraction]]:
    """`options` are those of `Extractor.extract`."""
    extractor.extract([], **options)  # A fault in these is no record's.

    def answered(group: Sequence[Record]) -> list[tuple[Record, Extraction]]:
        try:
            with naming(
                "documents", lambda n: group[n].source, lambda n, f: group[n].as_written(f)
            ):
                results = extractor.extract([record.document for record in group], **options)
        except InvalidInput as error:
            if len(group) < 2 or (bad is stop and error.field):
                error.field = error.field or group[0].source
                bad(error)
                return []
            return answered(group[: len(group) // 2]) + answered(group[len(group) // 2 :])
        return [*zip(group, results, strict=True)]

    group: list[Record] = []
    size = 0
    for record in records:
        group.append(record)
        size += len(record.document.text)
        if size >= CHARACTERS_AT_A_TIME or len(group) == DOCUMENTS_AT_A_TIME:
            yield from answered(group)
            group, size = [], 0
    yield from answered(group)
