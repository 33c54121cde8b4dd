"""Options and output that several commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from relground.errors import InvalidInput, naming
from relground.extractor import Extractor
from relground.formats.rules import read_rules

ModelOption = Annotated[
    Path | None,
    typer.Option("--model", envvar="RELGROUND_MODEL", help="A bundle. Default: the shipped one."),
]
RulesDbOption = Annotated[
    str,
    typer.Option("--rules-db", envvar="RELGROUND_RULES_DB", help="A file, or sqlite:///FILE."),
]
RulesOption = Annotated[
    Path | None, typer.Option("--rules", help="A rule file to apply, without storing it.")
]
RelationsOption = Annotated[
    list[str] | None, typer.Option("--relation", help="Consider only this one. May be repeated.")
]
ThresholdOption = Annotated[
    float | None, typer.Option("--threshold", min=0, max=1, help="Default: the bundle's.")
]
OutOption = Annotated[Path | None, typer.Option("--out", help="Default: standard output.")]


def naming_rules(file: Path | None) -> AbstractContextManager[None]:
    return naming("rules", lambda number: f"{file}, rule {number + 1}")


def open_extractor(model: Path | None, rules_db: str | None, rules: Path | None) -> Extractor:
    with naming_rules(rules):
        return Extractor(model, rules_db=rules_db, rules=read_rules(rules) if rules else ())


@contextmanager
def output(path: Path | None) -> Iterator[TextIO]:
    """UTF-8 output. A file appears only once it is whole, so a failure destroys no older one."""
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
            yield out
        return
    # A pipe or a device is written in place.
    direct = path.exists() and not path.is_file()
    final = path if direct else path.resolve()
    partial = final if direct else final.with_name(f".{final.name}.{os.getpid()}.part")
    try:
        out = partial.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise InvalidInput(
            f"cannot write {path} ({error.strerror}); give another", "--out"
        ) from None
    try:
        with out:
            yield out
        if not direct:
            partial.replace(final)
    finally:
        if not direct:
            partial.unlink(missing_ok=True)
