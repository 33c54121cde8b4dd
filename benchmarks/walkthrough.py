"""A new user's steps on the example notes, and on many times as much text.

python benchmarks/walkthrough.py [TIMES ...]
"""

import random
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from load import seconds
from relground import Client
from servers import RELGROUND, serving

EXAMPLES = Path(__file__).parents[1] / "examples" / "medicines"
TERMS = {"DRUG": EXAMPLES / "drugs.txt", "CONDITION": EXAMPLES / "conditions.txt"}
RULE = {"relation": "causes", "pattern": "SUBJ-DRUG causes OBJ-CONDITION"}
PREVIEWED = 20_000  # Characters, as in the workbench.


def notes(times):
    """The notes, then copies of them with other medicines and conditions."""
    first, rng = (EXAMPLES / "notes.txt").read_text(), random.Random(0)
    copies = first * (times - 1)
    for file in TERMS.values():
        terms = sorted(file.read_text().splitlines(), key=len, reverse=True)
        found = re.compile(rf"\b({'|'.join(terms)})\b", re.IGNORECASE)
        copies = found.sub(lambda _, terms=terms: rng.choice(terms), copies)
    return first + copies


def walk(folder, text):
    store = "--rules-db", folder / "rules.db"

    def command(*words):
        return partial(subprocess.run, [*RELGROUND, *words, *store], cwd=folder, check=True)

    (folder / "notes.txt").write_text(text)
    for kind, file in TERMS.items():
        yield "store a term list", seconds(command("terms", "set", kind, file))
    yield "extract", seconds(command("extract", "notes.txt", "--out", "first.jsonl"))
    with serving(*store) as server, Client(str(server.base_url)) as client:
        client.extract("Warming up.")
        yield "preview while typing", seconds(client.preview, [RULE], text[:PREVIEWED])
        yield "preview on all", seconds(client.preview, [RULE], text)
        yield "save the rule", seconds(client.rules.add, [RULE])
        yield "mine in the workbench", seconds(client.mine, text)
    yield "mine", seconds(command("rules", "mine", "--corpus", "notes.txt", "--out", "mined.csv"))
    command("rules", "import", EXAMPLES / "rules.csv")(capture_output=True)
    yield "train", seconds(command("train", "nero", "--corpus", "notes.txt", "--out", "model"))
    with serving("--model", folder / "model", *store) as server:
        yield "serve the result", server.seconds_to_ready
    graph = "--model", "model", "--merge", "--out", "graph.ttl"
    yield "export a graph", seconds(command("extract", "notes.txt", *graph))


def main():
    for times in map(int, sys.argv[1:] or (1, 25)):
        with tempfile.TemporaryDirectory() as folder:
            for step, spent in walk(Path(folder), text := notes(times)):
                print(f"{len(text):,} characters; {step}: {spent:.2f} s", flush=True)


if __name__ == "__main__":
    main()
