"""`relground train` and `distill`. They import torch only when they run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from relground.cli import options
from relground.errors import needing
from relground.model.bundle import FULL, Precision
from relground.settings import DEFAULT_RULES_DB
from relground.training_options import (
    DistillOptions,
    DualReMethod,
    DualReOptions,
    NeroLoss,
    NeroOptions,
    Prior,
)

train_app = typer.Typer(help="Train a model.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The folder for the bundle.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]
Dev = Annotated[
    Path | None, typer.Option(help="Labelled pairs, to calibrate and choose the threshold.")
]
Encoder = Annotated[
    str | None,
    typer.Option(
        help="A bundle, a BERT-like model's name or folder, bilstm or prnn. Default: full."
    ),
]
Vectors = Annotated[Path | None, typer.Option(help="A GloVe-format file, for bilstm or prnn.")]
MaskEntities = Annotated[
    bool, typer.Option("--mask-entities", help="Hide the words of a pair's mentions.")
]
Steps = Annotated[int | None, typer.Option(min=1, help="Default: by the amount of data.")]
DataSets = Annotated[Path, typer.Option(help="The data sets that the model card lists.")]
ShippedSteps = Annotated[int | None, typer.Option(min=1, help="Default: the shipped model's.")]
OutPrecision = Annotated[
    Precision | None, typer.Option(help="Default: int8 if it agrees with torch, else fp32.")
]
TermsDb = Annotated[
    str, typer.Option(envvar="RELGROUND_RULES_DB", help="Its term lists find entities in text.")
]


@train_app.command()
def nero(
    corpus: options.CorpusOption,
    out: Out,
    rules: options.RulesOrStoredOption = None,
    dev: Dev = None,
    seed: Seed = 0,
    encoder: Encoder = None,
    vectors: Vectors = None,
    mask_entities: MaskEntities = False,
    without: Annotated[
        list[NeroLoss] | None,
        typer.Option(help="Switch this loss off. May be repeated."),
    ] = None,
    steps: Steps = None,
    precision: OutPrecision = None,
    rules_db: TermsDb = DEFAULT_RULES_DB,
) -> None:
    """Train from rules and an unlabelled corpus."""
    given = _with_terms(locals() | {"without": without or ()})
    if not rules:
        given["stored_rules"] = options.stored_rules(rules_db)
    with needing("train"):
        from relground_training.nero.run import train_nero
    train_nero(NeroOptions(**given))


@train_app.command()
def dualre(
    labeled: Annotated[Path, typer.Option("--labeled", "--labelled", help="Labelled pairs.")],
    corpus: options.CorpusOption,
    out: Out,
    rules: Annotated[Path | None, typer.Option(help="Learn from these rules too.")] = None,
    dev: Dev = None,
    seed: Seed = 0,
    encoder: Encoder = None,
    vectors: Vectors = None,
    mask_entities: MaskEntities = False,
    method: Annotated[
        DualReMethod, typer.Option(help="The retriever's loss, or a simpler setting.")
    ] = "pointwise",
    prior: Annotated[
        Prior, typer.Option(help="Whose shares of the relations the retriever follows.")
    ] = "predicted",
    equal_weights: Annotated[
        bool, typer.Option("--equal-weights", help="Do not weigh promoted pairs by their scores.")
    ] = False,
    promoted: Annotated[Path | None, typer.Option(help="Write the promoted pairs here.")] = None,
    steps: Steps = None,
    precision: OutPrecision = None,
    rules_db: TermsDb = DEFAULT_RULES_DB,
) -> None:
    """Train from a few labelled pairs and an unlabelled corpus."""
    given = _with_terms(locals())
    with needing("train"):
        from relground_training.dualre.run import train_dualre
    train_dualre(DualReOptions(**given))


def distill(
    corpus: options.CorpusOption,
    out: Out,
    model: options.ModelOption = None,
    layers: Annotated[int, typer.Option(min=1, help="More are slower, and lose less.")] = 2,
    width: Annotated[int | None, typer.Option(min=32, help="The same. Default: 256.")] = None,
    seed: Seed = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: 2,500.")] = None,
    precision: OutPrecision = None,
    rules_db: TermsDb = DEFAULT_RULES_DB,
) -> None:
    """Train a small, fast student of a bundle on unlabelled text."""
    given = _with_terms(locals())
    with needing("train"):
        from relground_training.distill import run
    run.distill(DistillOptions(**given))


def _with_terms(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A command's arguments, with the term lists of its database in place of that."""
    given = dict(arguments)
    given["terms"] = options.stored(given.pop("rules_db")).terms
    return given


@train_app.command()
def full(
    data: DataSets,
    work: Annotated[Path, typer.Option(help="A folder for checkpoints, from which it resumes.")],
    out: Out,
    seed: Seed = 0,
    steps: ShippedSteps = None,
) -> None:
    """Rebuild the shipped model `full`."""
    with needing("train"):
        from relground_training.general.run import train_full
    train_full(data, work, out, seed, steps)


@train_app.command()
def general(
    data: DataSets,
    out: Out,
    model: Annotated[Path, typer.Option(help="A bundle from `train full`.")] = Path(FULL),
    seed: Seed = 0,
    steps: ShippedSteps = None,
) -> None:
    """Rebuild the shipped model `general`, by shrinking `full`."""
    with needing("train"):
        from relground_training.general.run import train_general
    train_general(data, model, out, seed, steps)
