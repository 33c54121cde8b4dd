"""Serving a bundle through its torch model."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import torch
from torch import nn

from relground.errors import InvalidInput
from relground.model.backends import Backend, Device
from relground.model.bundle import CLASSIFIER, Bundle
from relground.model.tags import Floats
from relground_training.graphs import rebuild_classifier, rebuild_network


def torch_backend(bundle: Bundle, device: Device) -> Backend:
    if device == "cuda" and not torch.cuda.is_available():
        remedy = "install a CUDA build of torch and a driver, or use cpu"
        raise InvalidInput(f"torch finds no GPU; {remedy}", "device")
    used: Literal["cpu", "cuda"] = (
        "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
    )
    rebuilt = {"": rebuild_network(bundle), CLASSIFIER: rebuild_classifier(bundle)}
    networks = {
        prefix: [partial(_run, part.to(used), used) for part in (network.encoder, network.head)]
        for prefix, network in rebuilt.items()
        if network
    }
    return Backend("torch", used, "fp16" if used == "cuda" else "fp32", networks)


def _run(module: nn.Module, device: str, inputs: Mapping[str, Any]) -> list[Floats]:
    tensors = {name: torch.as_tensor(array, device=device) for name, array in inputs.items()}
    with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=device == "cuda"):
        return [output.float().cpu().numpy() for output in module(**tensors)]
