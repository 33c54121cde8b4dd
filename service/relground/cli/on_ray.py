"""`relground extract --ray`."""

import sys
from pathlib import Path
from typing import Any, cast, get_args

from relground.cli import options
from relground.cli.progress import counted
from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.formats.rules import read_rules
from relground.formats.writing import Format
from relground.integrations import ray_job
from relground.integrations.ray import run_shards
from relground.model.bundle import Bundle


def extract_on_ray(
    inputs: list[Path],
    out: Path,
    *,
    model: Path | None,
    rules: Path | None,
    rules_db: str,
    format_: Format,
    shard_bytes: int,
    asked: dict[str, Any],
    where: dict[str, Any],
) -> None:
    """`asked` has the options of `Extractor.extract`, and `where` the device and the back end."""
    if format_ not in (formats := get_args(ray_job.PartFormat)):
        raise InvalidInput(f"Ray writes {', '.join(formats)}; give one of those", "--format")
    bundle, extra = Bundle.open(model), read_rules(rules) if rules else []
    files, own_format = ray_job.described(inputs), cast(ray_job.PartFormat, format_)
    setting = ray_job.Setting(bundle.label, files, extra, asked, own_format)
    if not (job := ray_job.resumed(out, setting)):
        stored = options.stored(rules_db)
        # A fault in the rules or the options shows here, once, and before the plan is kept.
        with options.naming_rules(rules), Extractor(bundle, rules=extra, device="cpu") as trial:
            trial.pinned(stored).extract([], **asked)
        job = ray_job.planned(out, setting, stored, shard_bytes)
    if numbers := job.to_do(out):
        done = run_shards(bundle, job, out.absolute(), numbers, **where)
        for _ in counted(done, "parts", len(numbers)):
            pass
    if job.to_do(out):
        raise InvalidInput("the workers wrote elsewhere; give a folder that all share", "--out")
    said = f"{len(job.shards)} parts in {out}, {len(numbers)} of them new"
    print(f"{said}, from version {job.stored.version} of the rules", file=sys.stderr)
    if bad := ray_job.count_bad(out):
        print(f"warning: {bad:,} bad records are listed in {out / ray_job.BAD}", file=sys.stderr)
