"""Starting the service and its workers."""

import gc
import ipaddress
import os
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

from relground.collector import uncollected
from relground.errors import InvalidInput
from relground.model.bundle import bundle_folder
from relground.rules.database import resolved
from relground.settings import Settings


def serve(settings: Settings) -> None:
    """Serve until interrupted. What can fail does so here, once, and not in each worker."""
    host = "127.0.0.1" if settings.host == "localhost" else settings.host
    _check_address(host, settings.port)
    if settings.api_key and settings.api_key == settings.read_key:
        raise InvalidInput("it would change rules too; give another key", "RELGROUND_READ_KEY")
    # Workers start in another folder.
    absolute = {
        "host": host,
        "model": bundle_folder(settings.model).absolute(),
        "rules_db": resolved(settings.rules_db),
    }
    os.environ.update(settings.model_copy(update=absolute).environment())
    # BentoML wipes the metrics in its home on each start, and imports from its working folder.
    with tempfile.TemporaryDirectory(prefix="relground-") as home:
        os.environ["BENTOML_HOME"] = home
        os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)
        with uncollected(), ThreadPoolExecutor(1) as beside:
            trial = beside.submit(lambda: settings.extractor().close())
            import bentoml

            gc.freeze()
        trial.result()
        service = "relground.http.service:Relground"
        with mock.patch("bentoml._internal.utils.circus.create_standalone_arbiter", _supervisor):
            bentoml.serve(service, host=host, port=settings.port, working_dir=home, blocking=True)


def _supervisor(watchers: list[Any], threaded: bool, **options: Any) -> Any:
    """BentoML's own takes any local user's commands on two ports, and looks for a dead worker
    only every ten seconds.
    """
    from bentoml._internal.utils.circus import Arbiter

    return Arbiter(watchers, "inproc://commands", "inproc://events", check_delay=2, **options)


def _check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET if ipaddress.ip_address(host).version == 4 else socket.AF_INET6
    except ValueError:
        raise InvalidInput(
            f"{host!r} is no IP address; give one like 127.0.0.1", "--host"
        ) from None
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InvalidInput(
            f"cannot listen on {host}:{port} ({cause}); give another", "--port"
        ) from None
