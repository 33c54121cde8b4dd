"""`relground evaluate`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from relground import evaluation
from relground.cli import options
from relground.formats.instances import read_instances
from relground.scoring import Part


def evaluate(
    data: Annotated[Path, typer.Option(help="Labelled pairs or documents.")],
    model: options.ModelOption = None,
    rules: options.RulesOption = None,
    rules_db: Annotated[
        str | None, typer.Option(help="Apply these stored rules too. Default: none.")
    ] = None,
    relations: options.RelationsOption = None,
    threshold: options.ThresholdOption = None,
    only: Annotated[
        Part | None,
        typer.Option(help="Let exact rules, the matcher or the classifier answer alone."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Score a bundle on labelled pairs, through the code that serves it."""
    pairs = read_instances(data, labelled=True)
    with options.open_extractor(model, rules_db, rules, only=only) as extractor:
        result = evaluation.evaluate(extractor, pairs, relations=relations, threshold=threshold)
        known = {relation.name for relation in extractor.relations()}
    if unknown := sorted(result.relations.keys() - known):
        print(f"warning: the model and rules lack {', '.join(unknown)}", file=sys.stderr)
    if as_json:
        print(json.dumps(asdict(result) | {"model": extractor.label}))
        return
    figures = (Column(name, justify="right") for name in ("precision", "recall", "F1", "support"))
    table = Table(Column("relation", overflow="fold"), *figures, box=None)
    for name, score in [*result.relations.items(), ("all (micro)", result)]:
        shares = (f"{share:.3f}" for share in (score.precision, score.recall, score.f1))
        table.add_row(Text(name), *shares, str(score.support))
    Console().print(table)
