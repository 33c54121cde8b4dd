"""A corpus-scale run's plan, which its folder keeps so that it can resume."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.formats.facts import Found
from relground.formats.files import make_folder, output
from relground.formats.shards import Piece, shards
from relground.formats.writing import write_results
from relground.rules.store import Contents
from relground.schema import NewRule
from relground.streaming import extracted

PLAN = "_job.json"  # Readers of a folder of parts pass over names that start like this.
BAD = "_bad"
PartFormat = Literal["jsonl", "csv", "ttl"]


@dataclass(frozen=True)
class Setting:
    """All that a resumed run must share with the first."""

    model: str
    files: list[tuple[Path, int, int]]  # Each with its size and time of change.
    rules: list[NewRule]
    options: dict[str, Any]
    format: PartFormat


@dataclass(frozen=True)
class Job:
    setting: Setting
    stored: Contents
    shards: list[list[Piece]]

    def part(self, folder: Path, number: int) -> Path:
        return folder / f"part-{number:06}.{self.setting.format}"

    def to_do(self, folder: Path) -> list[int]:
        return [n for n in range(len(self.shards)) if not self.part(folder, n).exists()]

    def run(self, extractor: Extractor, folder: Path, number: int) -> None:
        """The part appears last and whole, so one that exists is done."""
        bad: list[InvalidInput] = []
        records = (one for piece in self.shards[number] for one in piece.records(bad.append))

        def then_the_bad() -> Found:
            yield from extracted(extractor, records, bad.append, **self.setting.options)
            if bad:
                make_folder(folder / BAD)
                with output(folder / BAD / f"part-{number:06}.jsonl") as out:
                    rows = ({"where": error.field, "reason": error.message} for error in bad)
                    out.writelines(json.dumps(row) + "\n" for row in rows)

        write_results(then_the_bad(), self.setting.format, self.part(folder, number), None)


_job = TypeAdapter(Job)


def described(files: Sequence[Path]) -> list[tuple[Path, int, int]]:
    try:
        return [(file, (own := file.stat()).st_size, own.st_mtime_ns) for file in files]
    except OSError as error:
        raise InvalidInput(
            f"cannot read it ({error.strerror}); check the path", error.filename
        ) from None


def planned(folder: Path, setting: Setting, stored: Contents, shard_bytes: int) -> Job:
    make_folder(folder)
    if any(path.name[0] != "." for path in folder.iterdir()):
        raise InvalidInput(f"{folder} holds other files; give a new folder", "--out")
    job = Job(setting, stored, shards((file for file, *_ in setting.files), shard_bytes))
    with output(folder / PLAN) as out:
        out.write(_job.dump_json(job).decode())
    return job


def resumed(folder: Path, setting: Setting) -> Job | None:
    """The folder's job, if it has one. That keeps the stored rules that it began with."""
    if not (plan := folder / PLAN).exists():
        return None
    try:
        job = _job.validate_json(plan.read_bytes())
    except ValidationError:
        raise InvalidInput(f"{plan} cannot be read; give a new folder", "--out") from None
    for name, value in vars(setting).items():
        if to_json(value) != to_json(getattr(job.setting, name)):
            message = f"the run in {folder} differs in its {name}; repeat it, or give a new folder"
            raise InvalidInput(message, "--out")
    return job


def count_bad(folder: Path) -> int:
    return sum(len(file.read_bytes().splitlines()) for file in (folder / BAD).glob("part-*"))
