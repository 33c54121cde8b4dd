"""Baseline B: an int8 MiniLM behind BentoML with its default settings and adaptive batching."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["BENTOML_DO_NOT_TRACK"] = "true"

import bentoml
import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def marked(instance):
    text = instance["text"]
    ends = (instance["subject"], "#"), (instance["object"], "$")
    for mention, mark in sorted(ends, key=lambda end: -end[0]["start"]):
        start, end = mention["start"], mention["end"]
        text = f"{text[:start]}{mark} {text[start:end]} {mark}{text[end:]}"
    return text


@bentoml.service
class Stock:
    def __init__(self):
        folder, options = os.environ["STOCK_MODEL"], onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        self.session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options)
        self.tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
        self.tokenizer.enable_padding()

    @bentoml.api(batchable=True, route="/v1/classify")
    def classify(self, instances: list[dict]) -> list[dict]:
        encoded = self.tokenizer.encode_batch([*map(marked, instances)])
        ids, mask = (
            np.array([e.ids for e in encoded]),
            np.array([e.attention_mask for e in encoded]),
        )
        (chances,) = self.session.run(None, {"ids": ids, "mask": mask})
        return [{"relation": int(row.argmax()), "score": float(row.max())} for row in chances]
