"""`relground serve`."""

from typing import Annotated

import typer

from relground.cli.options import BackendOption, DeviceOption, ModelOption, RulesDbOption
from relground.http import server
from relground.settings import DEFAULT_QUEUE, DEFAULT_RULES_DB, DEFAULT_WORKERS, Settings


def serve(
    model: ModelOption = None,
    host: Annotated[str, typer.Option(envvar="RELGROUND_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RELGROUND_PORT", min=1, max=65535)] = 3000,
    workers: Annotated[int, typer.Option(envvar="RELGROUND_WORKERS", min=1)] = DEFAULT_WORKERS,
    device: DeviceOption = "auto",
    backend: BackendOption = "onnx",
    rules_db: RulesDbOption = DEFAULT_RULES_DB,
    queue: Annotated[
        int, typer.Option(envvar="RELGROUND_QUEUE", min=1, help="Requests that a worker holds.")
    ] = DEFAULT_QUEUE,
    access_log: Annotated[bool, typer.Option(envvar="RELGROUND_ACCESS_LOG")] = True,
) -> None:
    """Serve a model over HTTP. With RELGROUND_API_KEY or RELGROUND_READ_KEY, /v1 needs a key."""
    server.serve(Settings(**locals()))
