"""Running a job's shards on Ray Data: on the cluster in `RAY_ADDRESS`, or else on this machine."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import joblib

from relground.errors import RelgroundError, needing
from relground.extractor import Extractor
from relground.integrations.ray_job import Job
from relground.model.bundle import Bundle

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Its core warns on every run that the bundle is in the object store, where it is meant to be.
os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
if not os.environ.get("RAY_ADDRESS"):
    # Despite its name, this keeps a local Ray, which takes code from anyone, on loopback.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
with needing("ray"):
    import ray
    import ray.data


class _Worker:
    def __init__(self, shared: Any, folder: Path, home: Path, where: dict[str, Any]) -> None:
        bundle, self._job = ray.get(shared)
        os.chdir(home)  # Paths are as the user gave them, so that sources match a local run's.
        extractor = Extractor(bundle, rules=self._job.setting.rules, threads=1, **where)
        self._extractor, self._folder = extractor.pinned(self._job.stored), folder

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        self._job.run(self._extractor, self._folder, int(row["shard"]))
        return row


def run_shards(
    bundle: Bundle, job: Job, folder: Path, numbers: Sequence[int], **where: Any
) -> Iterator[int]:
    """Yields each shard's number once its part is written. `where` is a device and a back end."""
    with _connected():
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.actor_task_retry_on_errors = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        on_gpu = where["device"] == "cuda"
        room = int(ray.cluster_resources().get("GPU" if on_gpu else "CPU", 1))
        shards = ray.data.from_items(
            [{"shard": n} for n in numbers], override_num_blocks=len(numbers)
        )
        done = shards.map(
            _Worker,
            fn_constructor_args=(ray.put((bundle, job)), folder, Path.cwd(), where),
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                max_size=len(numbers),
                initial_size=max(1, min(room, len(numbers))),
                max_tasks_in_flight_per_actor=1,
            ),
            num_cpus=1,
            num_gpus=int(on_gpu),
        )
        try:
            yield from (int(row["shard"]) for row in done.iter_rows())
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise RelgroundError(f"a Ray worker failed ({cause}); run again to resume") from error


@contextmanager
def _connected() -> Iterator[None]:
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address := os.environ.get("RAY_ADDRESS"):
        ray.init(address, **quiet)
    else:
        # Even with the dashboard and usage reports off, Ray starts the dashboard's process, which
        # asks the cloud providers' metadata addresses. It has no switch for that.
        with mock.patch("ray._private.node.Node.start_api_server"):
            local = {"num_cpus": joblib.cpu_count(), "object_store_memory": 1 << 30}
            ray.init("local", include_dashboard=False, **local, **quiet)
    try:
        yield
    finally:
        ray.shutdown()
