"""`relground extract`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from relground.cli import options
from relground.errors import InvalidInput, naming
from relground.formats.documents import Format, Sourced, read_documents, result_writer
from relground.formats.files import STANDARD_INPUT, output
from relground.schema import Document, parse
from relground.settings import DEFAULT_RULES_DB

# Enough for full batches, and little enough that memory stays flat over any number of documents.
CHARACTERS_AT_A_TIME = 100_000
DOCUMENTS_AT_A_TIME = 1000


def extract(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Text files, .jsonl files of documents, or -.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="A document, given here.")] = None,
    model: options.ModelOption = None,
    rules: options.RulesOption = None,
    rules_db: options.RulesDbOption = DEFAULT_RULES_DB,
    relations: options.RelationsOption = None,
    threshold: options.ThresholdOption = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the words' weights.")] = False,
    format_: Annotated[
        Format | None, typer.Option("--format", help="Default: csv for --out *.csv, else jsonl.")
    ] = None,
    out: options.OutOption = None,
    device: options.DeviceOption = "auto",
    backend: options.BackendOption = "onnx",
) -> None:
    """Find entities and triples in documents."""
    if not files and text is None:
        if sys.stdin.isatty():
            raise InvalidInput("there is nothing to read; give files, --text, or - for a pipe")
        files = [STANDARD_INPUT]
    if out and out.exists() and any(file.exists() and out.samefile(file) for file in files or ()):
        raise InvalidInput(f"{out} is also an input; give another file", "--out")
    given = [] if text is None else [Sourced("--text", parse(Document, {"text": text}))]
    documents = chain(given, *map(read_documents, files or ()))
    format_ = format_ or ("csv" if out and out.suffix.lower() == ".csv" else "jsonl")
    with (
        options.open_extractor(model, rules_db, rules, device=device, backend=backend) as extractor,
        output(out) as stream,
    ):
        write = result_writer(format_, stream)
        for group in _groups(documents):
            with naming("documents", [sourced.source for sourced in group].__getitem__):
                results = extractor.extract(
                    [sourced.document for sourced in group],
                    relations=relations,
                    threshold=threshold,
                    explain=explain,
                )
            for sourced, result in zip(group, results, strict=True):
                write(sourced, result)


def _groups(documents: Iterable[Sourced]) -> Iterator[list[Sourced]]:
    group: list[Sourced] = []
    size = 0
    for sourced in documents:
        group.append(sourced)
        size += len(sourced.document.text)
        if size >= CHARACTERS_AT_A_TIME or len(group) == DOCUMENTS_AT_A_TIME:
            yield group
            group, size = [], 0
    if group:
        yield group
