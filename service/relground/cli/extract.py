"""`relground extract`."""

import sys
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from relground.cli import options
from relground.cli.progress import counted
from relground.errors import InvalidInput
from relground.formats.files import STANDARD_INPUT
from relground.formats.reading import data_files, read_records
from relground.formats.record import Record
from relground.formats.shards import SHARD_BYTES
from relground.formats.writing import BY_SUFFIX, Format, Merging, write_results
from relground.schema import Document, parse
from relground.settings import DEFAULT_RULES_DB
from relground.streaming import extracted


def extract(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Text or data files, folders of them, or -.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="A document, given here.")] = None,
    model: options.ModelOption = None,
    rules: options.RulesOption = None,
    rules_db: options.RulesDbOption = DEFAULT_RULES_DB,
    relations: options.RelationsOption = None,
    threshold: options.ThresholdOption = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the words' weights.")] = False,
    format_: Annotated[
        Format | None,
        typer.Option("--format", help="Default: by --out's ending; table on a terminal; jsonl."),
    ] = None,
    out: options.OutOption = None,
    merge: Annotated[bool, typer.Option("--merge", help="Give a repeated fact once.")] = False,
    evidence: Annotated[int, typer.Option(min=1, help="Sentences kept for a merged fact.")] = 5,
    ray: Annotated[bool, typer.Option("--ray", help="Run on Ray, into the folder --out.")] = False,
    shard_bytes: Annotated[
        int, typer.Option(min=1, help="Input for one part on Ray.")
    ] = SHARD_BYTES,
    device: options.DeviceOption = "auto",
    backend: options.BackendOption = "onnx",
) -> None:
    """Find entities and triples in documents."""
    if not files and text is None:
        if sys.stdin.isatty():
            raise InvalidInput("there is nothing to read; give files, --text, or - for a pipe")
        files = [STANDARD_INPUT]
    if out and any(out.resolve().is_relative_to(file.resolve()) for file in files or ()):
        raise InvalidInput(f"{out} is also an input, or in a folder of them; give another", "--out")
    inputs, shown = data_files(files or ()), not out and sys.stdout.isatty()
    usual: Format = "table" if shown and not explain else "jsonl"
    format_ = format_ or BY_SUFFIX.get(out.suffix.lower() if out else "", usual)
    if explain and (format_ != "jsonl" or merge):
        raise InvalidInput("only unmerged JSON Lines have room for it; leave it out", "--explain")
    asked: dict[str, Any] = {"relations": relations, "threshold": threshold, "explain": explain}
    where = {"device": device, "backend": backend}
    if ray:
        if merge or text is not None or STANDARD_INPUT in inputs or not out:
            raise InvalidInput(
                "it reads files into a folder, unmerged; give those and --out", "--ray"
            )
        from relground.cli.on_ray import extract_on_ray  # Ray is an extra.

        extract_on_ray(
            inputs,
            out,
            model=model,
            rules=rules,
            rules_db=rules_db,
            format_=format_,
            shard_bytes=shard_bytes,
            asked=asked,
            where=where,
        )
        return
    given = [] if text is None else [Record("--text", parse(Document, {"text": text}))]
    records = chain(given, chain.from_iterable(map(read_records, inputs)))
    with options.open_extractor(model, rules_db, rules, **where) as extractor:
        found = extracted(extractor.pinned(), records, **asked)
        symmetric = {relation.name for relation in extractor.relations() if relation.symmetric}
        merging = Merging(symmetric, evidence) if merge else None
        write_results(counted(found, "documents", show=merge or not shown), format_, out, merging)
