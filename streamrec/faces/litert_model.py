"""Inference with MediaPipe's models on LiteRT."""

import logging
import os
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import BuiltinOperator, Model

from streamrec.core.settings import get_weights_directory
from streamrec.errors import SetupError
from streamrec.values import FloatArray, Image

logger = logging.getLogger(__name__)

INPUT_PX = 192
"""The input side of both the detector and the mesh model, as published."""

_stderr_lock = threading.Lock()


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Discard the message about the CPU delegate, which LiteRT's C++ code always prints."""
    sys.stderr.flush()
    with _stderr_lock, Path(os.devnull).open("wb") as null_file:
        stderr_descriptor = os.dup(2)
        os.dup2(null_file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr_descriptor, 2)
            os.close(stderr_descriptor)


class LiteRtModel:
    """Safe to share between threads. Each inference uses one core and releases the GIL."""

    def __init__(self, file_name: str, black_level: float, width_px: int, height_px: int) -> None:
        """`black_level` is the input value of a black pixel; a white pixel is 1."""
        self._path = get_weights_directory() / file_name
        self.size_px = width_px, height_px
        self._lookup_table = np.linspace(black_level, 1, 256, dtype=np.float32)
        interpreter = self._create_interpreter()
        self._input_index = interpreter.get_input_details()[0]["index"]
        self._output_indices = [output["index"] for output in interpreter.get_output_details()]
        self._idle_interpreters = [interpreter]

    def run_inference(self, image: Image) -> list[FloatArray]:
        """Return the output tensors for a BGR `image` whose width and height are `size_px`."""
        try:
            interpreter = self._idle_interpreters.pop()
        except IndexError:
            interpreter = self._create_interpreter()
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        cv2.LUT(rgb, self._lookup_table, interpreter.tensor(self._input_index)()[0])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index) for index in self._output_indices]
        self._idle_interpreters.append(interpreter)
        return outputs

    def _create_interpreter(self) -> Interpreter:
        try:
            content = self._path.read_bytes()
            if self.size_px != (INPUT_PX, INPUT_PX):
                content = _resize_detector_graph(content, *self.size_px)
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.resize_tensor_input(0, [1, *self.size_px[::-1], 3])
        except (OSError, ValueError, TypeError, struct.error) as error:
            raise SetupError(f"{self._path} is missing or damaged: reinstall streamrec.") from error
        with _suppress_stderr():
            interpreter.allocate_tensors()
        logger.debug("Loaded model %s with input size %dx%d", self._path.name, *self.size_px)
        return interpreter


@cache
def _resize_detector_graph(content: bytes, width_px: int, height_px: int) -> bytes:
    """Return the detector model for an input size whose sides are multiples of 32.

    Only five shape constants in the graph depend on `INPUT_PX`.
    """
    patched_content = bytearray(content)
    model = Model.GetRootAs(patched_content, 0)
    graph = model.Subgraphs(0)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        opcode = model.OperatorCodes(operator.OpcodeIndex()).DeprecatedBuiltinCode()
        if opcode in (BuiltinOperator.RESIZE_BILINEAR, BuiltinOperator.RESHAPE):
            buffer = model.Buffers(graph.Tensors(operator.Inputs(1)).Buffer())
            shape = buffer.DataAsNumpy().view("<i4")
            if opcode == BuiltinOperator.RESHAPE:
                shape[1] = -1
            else:
                shape[:] = shape * (height_px, width_px) // INPUT_PX
    return bytes(patched_content)


@cache
def load_litert_model(
    file_name: str, black_level: float, width_px: int = INPUT_PX, height_px: int = INPUT_PX
) -> LiteRtModel:
    """Return the instance that all cameras and threads share."""
    return LiteRtModel(file_name, black_level, width_px, height_px)
