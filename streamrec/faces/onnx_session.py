"""ONNX Runtime sessions. This is the only module that imports ONNX Runtime."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

# ONNX Runtime uploads usage events unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from streamrec.errors import SetupError

# This call covers a program that imported ONNX Runtime before streamrec.
onnxruntime.disable_telemetry_events()

type InferenceFunction = Callable[[NDArray[Any]], list[NDArray[Any]]]
"""Maps a model's one input to its outputs. Thread-safe; runs on the caller's thread."""

_LOG_LEVEL_FATAL = 4
_REMOTE_PROVIDER = "AzureExecutionProvider"


def parse_model(path: Path, content: bytes) -> onnx.ModelProto:
    """Parse `content`, which was read from `path`."""
    try:
        return onnx.load_model_from_string(content)
    except DecodeError as error:
        raise SetupError(f"{path} is damaged or is not an ONNX file.") from error


def select_provider(device: str) -> str:
    """Return the execution provider for `device`, such as `CUDAExecutionProvider` for `cuda`."""
    providers: dict[str, str] = {
        name.removesuffix("ExecutionProvider").lower(): name
        for name in onnxruntime.get_available_providers()
        if name != _REMOTE_PROVIDER
    }
    if device not in providers:
        raise SetupError(
            f"The installed ONNX Runtime has no device {device!r}, only {', '.join(providers)}."
        )
    return providers[device]


def create_inference_function(path: Path, model: onnx.ModelProto, device: str) -> InferenceFunction:
    """Compile `model`, which has one input, for `device`. Errors name its file, `path`."""
    provider = select_provider(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_LEVEL_FATAL
    options.enable_mem_pattern = False  # it caches a plan for every input size
    # Dequantizes constant weights once, instead of at every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    input_name = model.graph.input[0].name

    def create_error(error: Exception) -> SetupError:
        return SetupError(f"ONNX Runtime cannot run {path}: {' '.join(str(error).split())[:300]}")

    # ONNX Runtime's exception classes have no common base but `Exception`.
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, [provider], enable_fallback=False
        )
    except Exception as error:
        raise create_error(error) from error

    def run_inference(batch: NDArray[Any]) -> list[NDArray[Any]]:
        try:
            return list(session.run(None, {input_name: batch}))
        except Exception as error:
            raise create_error(error) from error

    return run_inference
