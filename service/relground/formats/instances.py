"""Files of entity pairs: our JSON Lines, and SemEval-2010 Task 8's original files."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from pathlib import Path

from relground.errors import InvalidInput, excerpt
from relground.formats.files import at, numbered, open_text
from relground.schema import NO_RELATION, Instance, Mention, RelationName, parse
from relground.text.mentions import locate_pair
from relground.text.words import Words

_SEMEVAL_START = re.compile(r"\s*\d+\s")
_SEMEVAL_TAG = re.compile(r"(</?e[12]>)")


class LabelledInstance(Instance):
    relation: RelationName | None = None  # None is unlabelled; "no_relation" is a label.
    promotion: dict[str, int | float] | None = None  # Written by training, for a reviewer only.

    def unlabelled(self) -> Instance:
        return Instance(text=self.text, subject=self.subject, object=self.object)


def read_instances(path: Path, *, labelled: bool = False) -> list[LabelledInstance]:
    with open_text(path) as file:
        return parse_instances(path, file, labelled=labelled)


def parse_instances(
    path: Path, content: Iterable[str], *, labelled: bool = False
) -> list[LabelledInstance]:
    lines = numbered(content)
    first = next(lines, None)
    if first is None:
        raise InvalidInput("the file is empty; give one pair a line", str(path))
    read = _semeval if _SEMEVAL_START.match(first[1]) else _json_lines
    instances = []
    for number, instance in read(path, chain([first], lines)):
        with at(path, f"line {number}"):
            locate_pair(Words(instance.text), instance)
            if labelled and instance.relation is None:
                remedy = f'give every pair a "relation", or "{NO_RELATION}"'
                raise InvalidInput(f"this pair has no label; {remedy}")
        instances.append(instance)
    return instances


def _json_lines(
    path: Path, lines: Iterator[tuple[int, str]]
) -> Iterator[tuple[int, LabelledInstance]]:
    for number, line in lines:
        with at(path, f"line {number}"):
            instance = parse(LabelledInstance, line.rstrip().encode())
        yield number, instance


def _semeval(path: Path, lines: Iterator[tuple[int, str]]) -> list[tuple[int, LabelledInstance]]:
    """A numbered sentence, then optionally its label and a comment. The subject is always `e1`."""
    found: list[tuple[int, LabelledInstance]] = []
    for number, line in lines:
        words = line.split()
        parts = _SEMEVAL_TAG.split(
            line.strip().split(None, 1)[-1].removeprefix('"').removesuffix('"')
        )
        if words[0].isdigit() and parts[1::2] == ["<e1>", "</e1>", "<e2>", "</e2>"]:
            a, b, c, d, _ = accumulate(map(len, parts[::2]))
            subject, object_ = Mention(start=a, end=b), Mention(start=c, end=d)
            text = "".join(parts[::2])
            found.append((number, LabelledInstance(text=text, subject=subject, object=object_)))
        elif words[0].startswith("Comment"):
            continue
        elif found and found[-1][1].relation is None and len(words) == 1:
            found[-1][1].relation = NO_RELATION if words[0] == "Other" else words[0]
        else:
            raise InvalidInput(
                f"{excerpt(line.strip())} is not a SemEval line; a sentence needs its number, "
                "then <e1>…</e1> before <e2>…</e2>",
                f"{path}, line {number}",
            )
    return found
