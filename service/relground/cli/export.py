"""`relground export`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from relground.cli import options
from relground.errors import needing
from relground.model.bundle import Bundle, Precision
from relground.settings import DEFAULT_RULES_DB

export_app = typer.Typer(help="Write a bundle in another form.", no_args_is_help=True)


@export_app.command()
def onnx(
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
    model: options.ModelOption = None,
    precision: Annotated[Precision, typer.Option()] = "fp32",
) -> None:
    """Export a bundle's graphs again, in int8 or fp32, and check them against torch."""
    with needing("train"):
        from relground_training.export import export_again
    export_again(model, out, precision)


@export_app.command()
def bento(
    out: Annotated[Path, typer.Option(help="A folder, or a file that ends in .bento.")],
    model: options.ModelOption = None,
) -> None:
    """Write a Bento, and print the command of BentoML's that takes it."""
    from relground.integrations.bento import export_bento

    logging.disable(logging.WARNING)  # BentoML would warn of the size of every bundle.
    export_bento(Bundle.open(model), out)
    # BentoML finds an archive only by its URL, and a folder only by its whole path.
    place = out.absolute()
    words = ["import", place.as_uri()] if out.suffix == ".bento" else ["serve", str(place)]
    print(f"BENTOML_DO_NOT_TRACK=true bentoml {shlex.join(words)}")


@export_app.command()
def torchserve(
    out: Annotated[Path, typer.Option(help="A file that ends in .mar, and names the model.")],
    model: options.ModelOption = None,
    rules_db: options.RulesDbOption = DEFAULT_RULES_DB,
) -> None:
    """Write a TorchServe archive, with the stored rules and term lists as they are now."""
    from relground.integrations.torchserve import export_archive

    export_archive(Bundle.open(model), options.stored(rules_db), out)
