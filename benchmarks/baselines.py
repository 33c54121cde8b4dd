"""What `speed.py` measures against: A, B and the limit. docs/benchmarks.md describes them."""

import logging
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel, AutoTokenizer

from relground import Extractor
from stock_service import marked

BATCH = 32


class Marked(torch.nn.Module):
    """An encoder and a classifier on its first token. Speed does not depend on training."""

    def __init__(self, name):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name, add_pooling_layer=False)
        self.classifier = torch.nn.Linear(self.encoder.config.hidden_size, 19)

    def forward(self, ids, mask):
        return self.classifier(self.encoder(ids, mask).last_hidden_state[:, 0]).softmax(-1)


def a_pairs_a_second(instances):
    """BERT-base with entity markers, in length-sorted batches. Only the model is timed."""
    name = "google-bert/bert-base-uncased"
    tokenizer, model = AutoTokenizer.from_pretrained(name), Marked(name).eval()
    rows = sorted(tokenizer([*map(marked, instances)])["input_ids"], key=len)
    parts = ({"input_ids": rows[at : at + BATCH]} for at in range(0, len(rows), BATCH))
    batches = [tokenizer.pad(part, return_tensors="pt") for part in parts]
    with torch.inference_mode():
        model(batches[0]["input_ids"], batches[0]["attention_mask"])
        started = time.perf_counter()
        for batch in batches:
            model(batch["input_ids"], batch["attention_mask"])
    return len(rows) / (time.perf_counter() - started)


def export_b(folder):
    """MiniLM in dynamic int8, for `stock_service.py`."""
    name, file = "sentence-transformers/all-MiniLM-L6-v2", folder / "model.onnx"
    AutoTokenizer.from_pretrained(name).backend_tokenizer.save(str(folder / "tokenizer.json"))
    axes = dict(enumerate(torch.export.dims("batch", "pieces")))
    example = tuple(torch.ones(2, 7, dtype=torch.long) for _ in range(2))
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        options = {"input_names": ["ids", "mask"], "dynamic_shapes": [axes] * 2, "verbose": False}
        model = torch.onnx.export(Marked(name).eval(), example, **options).model_proto
        model.graph.ClearField("value_info")
        onnx.save(model, file)
        quantize_dynamic(file, file, weight_type=QuantType.QInt8)


def b_command(port):
    serve = f"bentoml.serve('stock_service:Stock', host='127.0.0.1', port={port}, blocking=True)"
    return [sys.executable, "-c", f"import bentoml; {serve}"]


def limit_pairs_a_second(model, requests, cores):
    """The ONNX Runtime calls that these requests lead to, recorded and replayed on all cores."""
    calls, run = [], onnxruntime.InferenceSession.run

    def recording(*arguments):
        calls.append(arguments)
        return run(*arguments)

    with (
        patch.object(onnxruntime.InferenceSession, "run", recording),
        Extractor(model, device="cpu") as extractor,
    ):
        for instances in requests:
            extractor.classify(instances)
    with ThreadPoolExecutor(cores) as pool:
        started = time.perf_counter()
        for _ in pool.map(lambda arguments: run(*arguments) and None, calls):
            pass
        return sum(map(len, requests)) / (time.perf_counter() - started)
