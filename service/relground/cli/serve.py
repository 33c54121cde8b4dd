"""`relground serve`."""

from typing import Annotated

import typer

from relground.cli.options import ModelOption, RulesDbOption
from relground.http import server
from relground.model.session import Device
from relground.settings import DEFAULT_RULES_DB, Settings


def serve(
    model: ModelOption = None,
    host: Annotated[str, typer.Option(envvar="RELGROUND_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RELGROUND_PORT", min=1, max=65535)] = 3000,
    workers: Annotated[int, typer.Option(envvar="RELGROUND_WORKERS", min=1)] = 1,
    device: Annotated[Device, typer.Option(envvar="RELGROUND_DEVICE")] = "auto",
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
) -> None:
    """Serve a model over HTTP. With RELGROUND_API_KEY set, /v1 needs that key."""
    server.serve(
        Settings(
            model=model, host=host, port=port, workers=workers, device=device, rules_db=rules_db
        )
    )
