"""`relground rules` and `relground terms`. A running server sees their changes at once."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from relground.cli import options
from relground.cli.options import ModelOption, RulesDbOption
from relground.extractor import Extractor
from relground.formats.files import numbered, output, read_lines
from relground.formats.rules import read_rules, rule_lines
from relground.rulebook import RulesWritten
from relground.rules.rule import Rule
from relground.rules.store import RuleStore
from relground.settings import DEFAULT_RULES_DB

rules_app = typer.Typer(help="Manage the stored rules.", no_args_is_help=True)
terms_app = typer.Typer(help="Manage the stored term lists.", no_args_is_help=True)

Past = Annotated[int | None, typer.Option(help="As they were at this version.")]
Force = Annotated[bool, typer.Option("--force", help="Accept a rule that reads backwards.")]


def _show(rules: list[Rule]) -> None:
    for rule in rules:
        print(rule.id, rule.relation, " ".join(rule.pattern.split()), sep="\t")


def _report(written: RulesWritten) -> None:
    _show(written.rules)
    for warning in written.warnings:
        print(f"warning: {warning.rule}: {warning.message}", file=sys.stderr)


@rules_app.command("list")
def list_rules(version: Past = None, rules_db: RulesDbOption = DEFAULT_RULES_DB) -> None:
    """Print each rule's id, relation and pattern."""
    _show(options.stored(rules_db, version).rules)


@rules_app.command()
def history(
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="Print only so many.")] = 100,
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
) -> None:
    """Print the changes to rules and term lists, newest first."""
    with closing(RuleStore(rules_db, "")) as store:
        for change in store.history(None, limit):
            time, summary = (
                change.time.isoformat(timespec="seconds"),
                " ".join(change.summary.split()),
            )
            print(change.version, time, change.action, summary, sep="\t")


@rules_app.command()
def rollback(
    version: int, rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None
) -> None:
    """Bring back the rules and term lists of a version, as a new version, and print that."""
    with Extractor(model, rules_db=rules_db) as extractor:
        print(extractor.rules.rollback(version))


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
    out: options.OutOption = None, version: Past = None, rules_db: RulesDbOption = DEFAULT_RULES_DB
) -> None:
    """Write the rules as JSON Lines."""
    with output(out) as stream:
        stream.writelines(rule_lines(options.stored(rules_db, version).rules))


@terms_app.command("list")
def list_terms(version: Past = None, rules_db: RulesDbOption = DEFAULT_RULES_DB) -> None:
    """Print the term lists as JSON."""
    print(json.dumps(options.stored(rules_db, version).terms, ensure_ascii=False))


@terms_app.command("set")
def set_terms(
    type: str,
    file: Annotated[Path, typer.Argument(help="One term a line, or - for standard input.")],
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    model: ModelOption = None,
) -> None:
    """Replace the term list of a type."""
    with Extractor(model, rules_db=rules_db) as extractor:
        extractor.rules.set_terms(type, [line for _, line in numbered(read_lines(file))])


@terms_app.command("remove")
def remove_terms(
    type: str, rules_db: RulesDbOption = DEFAULT_RULES_DB, model: ModelOption = None
) -> None:
    """Delete the term list of a type."""
    with Extractor(model, rules_db=rules_db) as extractor:
        extractor.rules.remove_terms(type)
