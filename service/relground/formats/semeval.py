"""SemEval-2010 Task 8's original files."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from relground.errors import InvalidInput, excerpt
from relground.formats.files import at, numbered
from relground.formats.record import LabelledInstance, Record, label
from relground.schema import parse

SENTENCE = re.compile(r"\s*\d+\s.*</?e[12]>")
_TAG = re.compile(r"(</?e[12]>)")


def semeval_records(path: Path, lines: Iterable[str]) -> Iterator[Record]:
    """A numbered sentence, then optionally its label and a comment. The subject is always `e1`."""
    start, id_, fields = 0, "", dict[str, object]()

    def finished() -> Iterator[Record]:
        if fields:
            with at(path, f"line {start}"):
                pair = parse(LabelledInstance, fields)
            yield Record.of_pair(f"{path}:{start}", pair, id_)

    for number, line in numbered(lines):
        words = line.split()
        parts = _TAG.split(line.strip().split(None, 1)[-1].removeprefix('"').removesuffix('"'))
        if words[0].isdigit() and parts[1::2] == ["<e1>", "</e1>", "<e2>", "</e2>"]:
            yield from finished()
            a, b, c, d, _ = accumulate(map(len, parts[::2]))
            ends = {"subject": {"start": a, "end": b}, "object": {"start": c, "end": d}}
            start, id_, fields = number, words[0], {"text": "".join(parts[::2]), **ends}
        elif words[0].startswith("Comment"):
            continue
        elif fields and "relation" not in fields and len(words) == 1:
            fields["relation"] = label(words[0])
        else:
            raise InvalidInput(
                f"{excerpt(line.strip())} is not a SemEval line; a sentence needs its number, "
                "then <e1>…</e1> before <e2>…</e2>",
                f"{path}, line {number}",
            )
    yield from finished()
