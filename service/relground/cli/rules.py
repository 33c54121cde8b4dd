"""`relground rules` and `relground terms`. A running server sees their changes at once."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from relground.cli import options
from relground.cli.options import ModelOption, RulesDbOption
from relground.extractor import Extractor
from relground.formats.files import numbered, open_text, output
from relground.formats.rules import read_rules, rule_lines
from relground.rulebook import RulesWritten
from relground.rules.rule import Rule
from relground.settings import DEFAULT_RULES_DB

rules_app = typer.Typer(help="Manage the stored rules.", no_args_is_help=True)
terms_app = typer.Typer(help="Manage the stored term lists.", no_args_is_help=True)

Force = Annotated[bool, typer.Option("--force", help="Accept a rule that reads backwards.")]


def _show(rules: list[Rule]) -> None:
    for rule in rules:
        print(rule.id, rule.relation, " ".join(rule.pattern.split()), sep="\t")


def _report(written: RulesWritten) -> None:
    _show(written.rules)
    for warning in written.warnings:
        print(f"warning: {warning.rule}: {warning.message}", file=sys.stderr)


@rules_app.command("list")
def list_rules(rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None) -> None:
    """Print each rule's id, relation and pattern."""
    with Extractor(model, rules_db=rules_db) as extractor:
        _show(extractor.rules.list().rules)


@rules_app.command()
def add(
    relation: str,
    patterns: list[str],
    exact: Annotated[bool, typer.Option("--exact", help="Turn soft matching off.")] = False,
    symmetric: Annotated[bool, typer.Option("--symmetric", help="It holds both ways.")] = False,
    force: Force = False,
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    model: ModelOption = None,
) -> None:
    """Store patterns for a relation."""
    shared = {"relation": relation, "match": "exact" if exact else "soft", "symmetric": symmetric}
    with Extractor(model, rules_db=rules_db) as extractor:
        _report(extractor.rules.add([shared | {"pattern": text} for text in patterns], force=force))


@rules_app.command()
def remove(id: str, rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None) -> None:
    """Delete a rule."""
    with Extractor(model, rules_db=rules_db) as extractor:
        extractor.rules.remove(id)


@rules_app.command("import")
def import_rules(
    file: Path,
    force: Force = False,
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    model: ModelOption = None,
) -> None:
    """Store all rules of a file, or none."""
    with Extractor(model, rules_db=rules_db) as extractor, options.naming_rules(file):
        _report(extractor.rules.add(read_rules(file), force=force))


@rules_app.command("export")
def export_rules(
    out: options.OutOption = None,
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    model: ModelOption = None,
) -> None:
    """Write the rules as JSON Lines."""
    with Extractor(model, rules_db=rules_db) as extractor, output(out) as stream:
        stream.writelines(rule_lines(extractor.rules.list().rules))


@terms_app.command("list")
def list_terms(rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None) -> None:
    """Print the term lists as JSON."""
    with Extractor(model, rules_db=rules_db) as extractor:
        print(json.dumps(extractor.rules.terms().terms, ensure_ascii=False))


@terms_app.command("set")
def set_terms(
    type: str,
    file: Annotated[Path, typer.Argument(help="One term a line, or - for standard input.")],
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    model: ModelOption = None,
) -> None:
    """Replace the term list of a type."""
    with Extractor(model, rules_db=rules_db) as extractor, open_text(file) as lines:
        extractor.rules.set_terms(type, [line for _, line in numbered(lines)])


@terms_app.command("remove")
def remove_terms(
    type: str, rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None
) -> None:
    """Delete the term list of a type."""
    with Extractor(model, rules_db=rules_db) as extractor:
        extractor.rules.remove_terms(type)
