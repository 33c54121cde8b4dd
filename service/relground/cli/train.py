"""`relground train` and `relground export`. They import torch only when they run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from relground.cli.options import ModelOption
from relground.errors import RelgroundError
from relground.model.bundle import Precision

train_app = typer.Typer(help="Train a model.", no_args_is_help=True)
export_app = typer.Typer(help="Write a bundle in another form.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The folder for the bundle.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = "install relground with its train extra: pip install '.[train]'"
        raise RelgroundError(f"this command needs {error.name}; {remedy}") from None


@train_app.command()
def nero(
    corpus: Annotated[Path, typer.Option(help="Pairs. Any labels in it are ignored.")],
    rules: Annotated[Path, typer.Option(help="JSON Lines, NERO's pattern.json, or CSV.")],
    out: Out,
    dev: Annotated[
        Path | None, typer.Option(help="Labelled pairs, to calibrate and choose the threshold.")
    ] = None,
    seed: Seed = 0,
    encoder: Annotated[
        str | None,
        typer.Option(help="A bundle, or a BERT-like model's name or folder. Default: shipped."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: by the corpus's size.")] = None,
    precision: Annotated[
        Precision | None, typer.Option(help="Default: int8 if it agrees with torch, else fp32.")
    ] = None,
) -> None:
    """Train from rules and an unlabelled corpus."""
    with _train_extra():
        from relground_training.nero.run import train_nero
    train_nero(corpus, rules, out, dev, seed, encoder, steps, precision)


@train_app.command()
def general(
    data: Annotated[Path, typer.Option(help="The data sets that the model card lists.")],
    work: Annotated[Path, typer.Option(help="A folder for checkpoints, from which it resumes.")],
    out: Out,
    seed: Seed = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the shipped model's.")] = None,
) -> None:
    """Rebuild the shipped model."""
    with _train_extra():
        from relground_training.general.run import train_general
    train_general(data, work, out, seed, steps)


@export_app.command()
def onnx(
    out: Out, model: ModelOption = None, precision: Annotated[Precision, typer.Option()] = "fp32"
) -> None:
    """Export a bundle's graphs again, in int8 or fp32, and check them against torch."""
    with _train_extra():
        from relground_training.export import export_again
    export_again(model, out, precision)
