"""What runs a bundle's graphs: ONNX Runtime on the CPU or a GPU, or torch."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from relground.errors import BundleError, InvalidInput
from relground.model.bundle import ENCODER, PAIR_HEAD, Bundle
from relground.model.tags import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, on import.
import onnxruntime

Device = Literal["auto", "cpu", "cuda"]
BackendName = Literal["onnx", "torch"]

# From a graph's inputs by name to its outputs in order. It is called on several threads.
Graph = Callable[[Mapping[str, Any]], Sequence[Floats]]

_CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class Backend:
    """As it really is, not as it was asked for."""

    name: BackendName
    device: Literal["cpu", "cuda"]
    precision: str
    networks: Mapping[
        str, Sequence[Graph]
    ]  # The encoder and the pair head, by their files' prefix.


def open_backend(bundle: Bundle, name: BackendName, device: Device) -> Backend:
    if name == "torch":
        try:
            from relground_training.backend import torch_backend
        except ModuleNotFoundError as error:
            remedy = "install relground with its train extra, or use onnx"
            raise InvalidInput(f"this back end needs {error.name}; {remedy}", "backend") from None
        return torch_backend(bundle, device)
    if device != "cpu":
        try:
            return Backend("onnx", "cuda", "fp16", _networks(bundle, _on_gpu))
        except InvalidInput:
            if device == "cuda":
                raise
    return Backend("onnx", "cpu", bundle.manifest.precision, _networks(bundle, on_cpu))


def _networks(bundle: Bundle, load: Callable[[bytes], Graph]) -> dict[str, list[Graph]]:
    return {
        prefix: [load(bundle.files[prefix + name]) for name in (ENCODER, PAIR_HEAD)]
        for prefix in bundle.manifest.prefixes
    }


def _session(content: bytes, provider: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Batches run side by side instead.
    options.log_severity_level = 3
    # By default, a provider that fails gives way to the CPU with only a warning.
    return onnxruntime.InferenceSession(content, options, [provider], enable_fallback=False)


def on_cpu(content: bytes) -> Graph:
    try:
        return partial(_session(content, "CPUExecutionProvider").run, None)
    except Exception as error:  # It has no base class for its errors.
        raise BundleError(f"cannot load the bundle ({error}); export it again") from error


def _on_gpu(content: bytes) -> Graph:
    if _CUDA not in onnxruntime.get_available_providers():
        remedy = "install onnxruntime-gpu in its place, and onnx"
        raise InvalidInput(f"this onnxruntime has no CUDA provider; {remedy}", "device")
    try:
        from relground.model.half import in_fp16

        onnxruntime.preload_dlls()  # CUDA and cuDNN, where pip installed them.
        session = _session(in_fp16(content), _CUDA)
    except Exception as error:
        raise InvalidInput(
            f"cannot start on CUDA ({error}); mend that, or use cpu", "device"
        ) from error
    if _CUDA not in session.get_providers():
        remedy = "check the driver, CUDA and cuDNN, or use cpu"
        raise InvalidInput(f"ONNX Runtime could not load its CUDA provider; {remedy}", "device")
    return partial(session.run, None)
