"""Options and output that several commands share."""

from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from relground.errors import InvalidInput, naming
from relground.extractor import Extractor
from relground.formats.rules import read_rules
from relground.model.backends import BackendName, Device
from relground.rules.store import Contents, RuleStore
from relground.schema import NewRule

ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model", envvar="RELGROUND_MODEL", help="A bundle, general (the default) or full."
    ),
]
RulesDbOption = Annotated[
    str,
    typer.Option("--rules-db", envvar="RELGROUND_RULES_DB", help="A file, or a postgresql:// URL."),
]
DeviceOption = Annotated[
    Device, typer.Option(envvar="RELGROUND_DEVICE", help="auto takes a GPU where one works.")
]
BackendOption = Annotated[
    BackendName, typer.Option(envvar="RELGROUND_BACKEND", help="torch needs the train extra.")
]
RulesOption = Annotated[
    Path | None, typer.Option("--rules", help="A rule file to apply, without storing it.")
]
RulesOrStoredOption = Annotated[
    Path | None, typer.Option("--rules", help="A rule file. Default: the stored rules.")
]
RelationsOption = Annotated[
    list[str] | None, typer.Option("--relation", help="Consider only this one. May be repeated.")
]
ThresholdOption = Annotated[
    float | None, typer.Option("--threshold", min=0, max=1, help="Default: the bundle's.")
]
OutOption = Annotated[Path | None, typer.Option("--out", help="Default: standard output.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CorpusOption = Annotated[
    Path, typer.Option("--corpus", help="Text or data: a file, or a folder of them.")
]


def stored(rules_db: str, version: int | None = None) -> Contents:
    """What the database holds, without loading a model."""
    with closing(RuleStore(rules_db, "")) as store:
        return store.read(version)


def stored_rules(rules_db: str) -> list[NewRule]:
    if not (rules := stored(rules_db).rules):
        raise InvalidInput("no rule is stored; give a rule file", "--rules")
    return [rule.as_new() for rule in rules]


def naming_rules(file: Path | None) -> AbstractContextManager[None]:
    return naming("rules", lambda number: f"{file}, rule {number + 1}")


def open_extractor(
    model: Path | None, rules_db: str | None, rules: Path | None, **options: Any
) -> Extractor:
    with naming_rules(rules):
        return Extractor(
            model, rules_db=rules_db, rules=read_rules(rules) if rules else (), **options
        )
