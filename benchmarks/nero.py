"""NERO on SemEval, from its 164 rules and no training labels. docs/benchmarks.md has the method.

python benchmarks/nero.py --data DIR [options of `relground train nero`, such as --seed 1]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from relground.formats.instances import read_instances


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    options, rest = parser.parse_known_args()
    semeval, command = options.data / "semeval", [sys.executable, "-m", "relground"]
    dev_ids = {*map(int, (semeval / "dev_ids.txt").read_text().split())}
    with tempfile.TemporaryDirectory() as scratch:
        corpus, dev, out = (Path(scratch, name) for name in ("corpus", "dev", "nero"))
        with (
            corpus.open("w", encoding="utf-8") as unlabelled,
            dev.open("w", encoding="utf-8") as labelled,
        ):
            for number, pair in enumerate(read_instances(semeval / "TRAIN_FILE.TXT"), 1):
                kept, file = (
                    (pair, labelled) if number in dev_ids else (pair.unlabelled(), unlabelled)
                )
                print(kept.model_dump_json(), file=file)
        rules = options.data / "nero_rules" / "semeval.json"
        files = ["--corpus", corpus, "--rules", rules, "--dev", dev, "--out", out]
        started = time.monotonic()
        subprocess.run([*command, "train", "nero", *files, *rest], check=True)
        minutes = (time.monotonic() - started) / 60
        test = ["--model", out, "--data", semeval / "TEST_FILE_FULL.TXT", "--json"]
        scores = json.loads(subprocess.check_output([*command, "evaluate", *test]))
        precision = json.loads((out / "manifest.json").read_text())["precision"]
    figures = {name: round(scores[name], 3) for name in ("precision", "recall", "f1")}
    print(json.dumps(figures | {"minutes": round(minutes, 1), "bundle": precision}))


if __name__ == "__main__":
    main()
