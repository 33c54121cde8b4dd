"""Training on SemEval from rules or a few labels. docs/benchmarks.md has the method.

python benchmarks/semeval.py --data DIR --work DIR [--jobs 2] [SETTING[:SEED] ...]

Each result is kept in the work folder, so an interrupted benchmark goes on where it stopped.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib

from quality import fewrel
from relground import Extractor
from relground.evaluation import Score, decide, score
from relground.formats.instances import read_instances
from relground.schema import NO_RELATION
from relground_training.calibrate import best_threshold

MASKED = "--mask-entities --encoder"
ROBERTA = "--encoder FacebookAI/roberta-base"
# The share of labels (0 for NERO), and the command's further options.
SETTINGS = {
    "nero": (0, ""),
    "dualre-10": (0.1, ""),
    "self-training-10": (0.1, "--method self-training"),
    "labels-only-10": (0.1, "--method labels-only"),
    "dualre-5": (0.05, ""),
    "dualre-30": (0.3, ""),
    "dualre-5-rules": (0.05, ""),
    "nero-no-dev": (0, ""),
    "nero-bilstm": (0, f"{MASKED} bilstm"),
    "dualre-prnn": (0.1, f"{MASKED} prnn"),
    "nero-without-matched": (0, "--without matched"),
    "nero-without-rules": (0, "--without rules"),
    "nero-without-clustering": (0, "--without clustering"),
    "nero-without-unmatched": (0, "--without unmatched"),
    "dualre-pairwise": (0.1, "--method pairwise"),
    "dualre-equal": (0.1, "--equal-weights"),
    "dualre-ensemble": (0.1, "--method ensemble"),
}
DEFAULT = [*SETTINGS, "nero:1", "nero:2", "dualre-10:1", "dualre-10:2"]
SETTINGS |= {
    "nero-tenth": (0, ""),
    "nero-roberta": (0, ROBERTA),
    "dualre-roberta": (0.1, ROBERTA),
}


def splits(semeval, share, seed):
    """The dev pairs, and the papers' stratified, disjoint draws of labelled and unlabelled ones."""
    dev_ids = {*map(int, (semeval / "dev_ids.txt").read_text().split())}
    found, by_label = {"dev": [], "labeled": [], "corpus": []}, defaultdict(list)
    for number, pair in enumerate(read_instances(semeval / "TRAIN_FILE.TXT"), 1):
        (found["dev"] if number in dev_ids else by_label[pair.relation]).append(pair)
    rng = random.Random(seed)
    for _, own in sorted(by_label.items()):
        rng.shuffle(own)
        # From opposite ends, so that every share of labels has the same unlabelled half.
        found["labeled"] += own[: round(share * len(own))]
        found["corpus"] += [pair.unlabelled() for pair in own[len(own) // 2 if share else 0 :]]
    return {name: rng.sample(own, len(own)) for name, own in found.items() if own}


def official_macro_f1(gold, answers):
    """The task's own measure: the mean over nine relations, where a wrong direction is wrong."""
    directed = score(gold, answers).relations

    def f1(family):
        own = [name for name in directed if name.startswith(family)]
        right = sum(g == a for g, a in zip(gold, answers, strict=True) if g in own)
        return Score.of(right, *(sum(n in own for n in names) for names in (answers, gold))).f1

    return statistics.mean(map(f1, {name[:-7] for name in gold if name != NO_RELATION}))


def scores(model, test, only=None, dev=None):
    """With `dev`, at the threshold that is best on it."""
    with Extractor(model, only=only, threads=1) as extractor:
        threshold = None
        if dev:
            forced = decide(extractor, dev, threshold=0)
            right = [one.relation == pair.relation for one, pair in zip(forced, dev, strict=True)]
            positives = sum(pair.relation != NO_RELATION for pair in dev)
            threshold = best_threshold([one.score for one in forced], right, positives)
        answers = [one.relation for one in decide(extractor, test, threshold=threshold)]
    gold = [pair.relation for pair in test]
    micro = score(gold, answers)
    figures = {"f1": micro.f1, "precision": micro.precision, "recall": micro.recall}
    figures["official_macro_f1"] = official_macro_f1(gold, answers)
    return {name: round(100 * value, 1) for name, value in figures.items()}


def measure(job, data, work, threads):
    name, _, seed = job.partition(":")
    (share, options), seed = SETTINGS[name], int(seed or 0)
    folder = work / f"{name}-{seed}"
    result, model = folder / "result.json", folder / "model"
    if result.exists():
        return result.read_text()
    folder.mkdir(parents=True, exist_ok=True)
    parts = splits(data / "semeval", share, seed)
    command = [sys.executable, "-m", "relground", "train", "dualre" if share else "nero"]
    command += [*options.split(), "--seed", str(seed), "--out", model]
    command += ["--rules-db", folder / "rules.db"]
    for part, pairs in parts.items():
        if (part, name) != ("dev", "nero-no-dev"):
            kept = pairs[::10] if (part, name) == ("corpus", "nero-tenth") else pairs
            lines = "".join(pair.model_dump_json() + "\n" for pair in kept)
            (folder / part).write_text(lines, "utf-8")
            command += [f"--{part}", folder / part]
    if not share or name.endswith("-rules"):
        command += ["--rules", data / "nero_rules" / "semeval.json"]
    started = time.monotonic()
    with (folder / "log").open("w") as log:
        limit = {"OMP_NUM_THREADS": str(threads), "LOKY_MAX_CPU_COUNT": str(threads)}
        subprocess.run(command, stderr=log, env=os.environ | limit, check=True)
    figures = {"job": job, "minutes": round((time.monotonic() - started) / 60, 1), "cores": threads}
    test = read_instances(data / "semeval" / "TEST_FILE_FULL.TXT")
    figures |= scores(model, test)
    figures["bundle"] = json.loads((model / "manifest.json").read_text())["precision"]
    if (name, seed) in (("nero", 0), ("dualre-10", 0)):
        figures["fewrel_unseen"] = round(100 * fewrel(model, data, "test")["macro_f1"], 1)
    if (name, seed) in (("nero", 0), ("nero-bilstm", 0)):
        figures["rules_alone"] = scores(model, test, "rules")
        figures["matcher_alone"] = scores(model, test, "matcher", parts["dev"])
        figures["classifier_alone"] = scores(model, test, "classifier")
    result.write_text(json.dumps(figures))
    return result.read_text()


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Settings: {' '.join(SETTINGS)}")
    parser.add_argument("settings", nargs="*", default=DEFAULT)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, which share the cores")
    options = parser.parse_args()
    if unknown := {job.partition(":")[0] for job in options.settings} - SETTINGS.keys():
        parser.error(f"there is no setting {min(unknown)}; choose from {', '.join(SETTINGS)}")
    shared = options.data, options.work, max(1, joblib.cpu_count() // options.jobs)
    with ThreadPoolExecutor(options.jobs) as pool:
        for line in pool.map(lambda job: measure(job, *shared), options.settings):
            print(line, flush=True)


if __name__ == "__main__":
    main()
