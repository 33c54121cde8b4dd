"""The `relground` command."""

import gc
import io
import logging
import sys

import typer

from relground.cli import corpus, evaluate, export, extract, rules, serve, train
from relground.errors import RelgroundError

app = typer.Typer(
    help="Text in, explained (subject, relation, object) facts out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(extract.extract)
app.command()(evaluate.evaluate)
app.command()(train.distill)
rules.rules_app.command()(corpus.mine)
rules.rules_app.command()(corpus.check)
app.add_typer(rules.rules_app, name="rules")
app.add_typer(rules.terms_app, name="terms")
app.add_typer(train.train_app, name="train")
app.add_typer(export.export_app, name="export")


def main() -> None:
    gc.freeze()  # Collections need not walk all that has been imported.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As in files, whatever the locale.
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("warning: %(message)s"))
    logging.getLogger("relground").handlers = [notes]
    try:
        app()
    except RelgroundError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
