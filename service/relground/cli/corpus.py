"""`relground rules mine` and `relground rules check`: writing rules against a corpus."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from relground import mining
from relground.cli import options
from relground.cli.progress import counted
from relground.corpus import occurrences
from relground.coverage import Coverage, RuleCoverage, check_rules
from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.formats.candidates import write_candidates
from relground.formats.corpus import read_corpus
from relground.formats.files import output
from relground.formats.rules import read_rules
from relground.settings import DEFAULT_RULES_DB


def mine(
    corpus: options.CorpusOption,
    out: options.OutOption = None,
    min_count: Annotated[int, typer.Option(min=1, help="Leave out rarer patterns.")] = 3,
    rules: options.RulesOption = None,
    rules_db: options.RulesDbOption = DEFAULT_RULES_DB,
    model: options.ModelOption = None,
) -> None:
    """List a corpus's frequent patterns as CSV. Fill in `relation`, and it is a rule file."""
    if out and out.is_file() and out.stat().st_size:
        raise InvalidInput(f"{out} exists, and may hold your labels; give a new file", "--out")
    texts = read_corpus(corpus)
    with options.open_extractor(model, rules_db, rules) as extractor:
        pairs = occurrences(extractor, extractor.scorer(), texts)
        candidates = mining.mine(counted(pairs, "pairs"), extractor.manifest.threshold, min_count)
    if not candidates:
        raise InvalidInput(
            f"no pattern occurs {min_count} times; lower --min-count, add text, or store term "
            "lists for entities that the tagger does not know",
            str(corpus),
        )
    with output(out, marked=True) as stream:
        write_candidates(candidates, stream)
    covered = sum(one.count for one in candidates)
    print(f"{len(candidates)} patterns cover {covered} pairs", file=sys.stderr)


def check(
    corpus: options.CorpusOption,
    rules: options.RulesOrStoredOption = None,
    as_json: options.JsonOption = False,
    rules_db: options.RulesDbOption = DEFAULT_RULES_DB,
    model: options.ModelOption = None,
) -> None:
    """Report what each rule matches, the conflicts and, for labelled pairs, precision."""
    texts = read_corpus(corpus, with_labels=True)
    to_check = read_rules(rules) if rules else options.stored_rules(rules_db)
    with Extractor(model).with_terms(options.stored(rules_db).terms) as extractor:
        written = extractor.rules.add(to_check, force=True)
        coverage = check_rules(extractor, written.rules, written.warnings, texts)
    if as_json:
        print(json.dumps(asdict(coverage), ensure_ascii=False))
    else:
        _show(coverage)


def _show(coverage: Coverage) -> None:
    labelled = any(rule.labelled for rule in coverage.rules)
    figures = [
        Column(name, justify="right") for name in ["exact", "soft", *["precision"] * labelled]
    ]
    names = (Column(name, overflow="fold") for name in ("relation", "pattern"))
    table = Table(*names, *figures, box=None)
    for rule in coverage.rules:
        cells = [rule.relation, rule.pattern, str(rule.matches), str(rule.nearest)]
        cells += ["" if rule.precision is None else f"{rule.precision:.2f}"] * labelled
        table.add_row(*map(Text, cells))
    Console().print(table)
    print(f"\nThe rules match {coverage.matched} of {coverage.pairs} ordered pairs exactly.")
    by_id = {rule.id: rule for rule in coverage.rules}
    for rule in coverage.rules:
        if not rule.matches:
            cause = f"; {rule.held_back} pairs have its words, but other types or a denial"
            print(f"never matches: {_name(rule)}{cause if rule.held_back else ''}")
    for conflict in coverage.conflicts:
        one, other = (_name(by_id[own]) for own in conflict.rules)
        print(f"conflict: {one} and {other} on {conflict.pairs} pairs, such as: {conflict.example}")
    for rule in coverage.rules:
        for warning in dict.fromkeys(rule.warnings):
            print(f"warning: {_name(rule)}: {warning}")


def _name(rule: RuleCoverage) -> str:
    return f"{rule.pattern!r} ({rule.relation})"
