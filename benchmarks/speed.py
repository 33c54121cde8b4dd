"""Speed through each interface, beside BERT-base. docs/benchmarks.md has the method.

python benchmarks/speed.py --data DIR [--model DIR]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from relground import Extractor
from relground.formats.instances import read_instances
from relground_training.general.datasets import redocred_documents
from relground_training.general.documents import GoldDocument

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from conftest import serving

BATCH = 32


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def batches(items):
    return [items[at : at + BATCH] for at in range(0, len(items), BATCH)]


def bert_pairs_a_second(instances):
    """The encoder alone, with entity markers: one pass for a pair, in length-sorted batches."""
    name = "google-bert/bert-base-uncased"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    texts = sorted((f"# {instance['text']} # $ $" for instance in instances), key=len)
    inputs = [tokenizer(batch, padding=True, return_tensors="pt") for batch in batches(texts)]
    with torch.inference_mode():
        model(**inputs[0])
        return len(texts) / sum(seconds(lambda own: model(**own), own) for own in inputs)


def measure(classify, extract, instances, documents):
    classify(instances[:BATCH])
    alone = statistics.median(seconds(classify, [instance]) for instance in instances[:300])
    return {
        "one pair, ms": 1000 * alone,
        "pairs/s, 32 a call": len(instances)
        / sum(seconds(classify, b) for b in batches(instances)),
        "pairs/s, all in one call": len(instances) / seconds(classify, instances),
        "one document, ms": 1000 * statistics.median(seconds(extract, [d]) for d in documents[:50]),
        "documents/s, all in one call": len(documents) / seconds(extract, documents),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    pairs = read_instances(options.data / "semeval" / "TEST_FILE_FULL.TXT")
    instances = [pair.unlabelled().model_dump(exclude_none=True) for pair in pairs]
    documents = [{"text": GoldDocument(d).text} for d in redocred_documents(options.data, "test")]
    figures = {}
    with Extractor(options.model) as extractor:
        figures["Python"] = measure(extractor.classify, extractor.extract, instances, documents)
    with tempfile.TemporaryDirectory() as scratch:
        shared = ["--rules-db", f"{scratch}/rules.db"]
        shared += ["--model", options.model] if options.model else []
        with serving(*shared) as client:

            def post(route, field):
                return lambda own: client.post(route, json={field: own}).raise_for_status().json()

            calls = post("/v1/classify", "instances"), post("/v1/extract", "documents")
            figures["HTTP"] = measure(*calls, instances, documents)

        def command(own):
            lines = "".join(json.dumps(document) + "\n" for document in own).encode()
            arguments = [sys.executable, "-m", "relground", "extract", "-", *shared]
            subprocess.run(arguments, input=lines, stdout=subprocess.DEVNULL, check=True)

        figures["command line, with its start"] = {
            "one document, ms": 1000 * seconds(command, documents[:1]),
            "documents/s, all in one call": len(documents) / seconds(command, documents),
        }
    figures["BERT-base"] = {"pairs/s, 32 a call": bert_pairs_a_second(instances[::6])}
    for interface, own in figures.items():
        print(interface, {name: round(value, 1) for name, value in own.items()})


if __name__ == "__main__":
    main()
