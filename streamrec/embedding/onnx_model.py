"""Inference with an ArcFace-style ONNX model."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from streamrec.core.models import SFACE
from streamrec.embedding.prelu import expand_prelu
from streamrec.embedding.sface import SFaceNetwork
from streamrec.errors import SetupError
from streamrec.faces.alignment import align_five_points
from streamrec.faces.onnx_session import InferenceFunction, create_inference_function, parse_model
from streamrec.matching.projection import l2_normalize
from streamrec.values import FaceSample, FloatArray, Image

MAX_FILE_BYTES = 2**30
MAX_DIMS = 4096
_MAX_FACE_WIDTH_PX = 100
"""A face is about 80 px wide in a 112 px input, so a wider source only adds aliasing."""
_VALID_SIDES_PX = range(32, 513)
_DEFAULT_SIDE_PX = 112


class PixelFormat(NamedTuple):
    """A model's input value range and channel order, which an ONNX file does not record."""

    black: float
    white: float
    rgb: bool


class OnnxModel:
    """Thread-safe."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.path = path
        content = _read_model_file(path)
        self.sha256 = hashlib.sha256(content).hexdigest()
        model = parse_model(path, content)
        input_shape = _trim_interface(path, model.graph)
        self._run_inference: InferenceFunction
        if device == "cpu" and self.sha256 == SFACE.sha256:
            self._run_inference = SFaceNetwork(path, model.graph).run_inference
        else:
            expand_prelu(model.graph)
            self._run_inference = create_inference_function(path, model, device)
        self._channels_first = input_shape[1] == 3
        self._side_px = input_shape[2] or _DEFAULT_SIDE_PX

    def compute_embedding(
        self, sample: FaceSample, pixel_format: PixelFormat, *, add_mirrored: bool = False
    ) -> FloatArray:
        """Return the (dims,) unit embedding of the face.

        `add_mirrored` averages it with that of the mirror image, which cancels part of the pose
        and the lighting.
        """
        image = align_five_points(sample, _MAX_FACE_WIDTH_PX, self._side_px)
        embedding = self._embed_image(image, pixel_format)
        if add_mirrored:
            return l2_normalize(embedding + self._embed_image(image[:, ::-1], pixel_format))
        return embedding

    def _embed_image(self, image: Image, pixel_format: PixelFormat) -> FloatArray:
        black, white, is_rgb = pixel_format
        scaled = image[..., :: -1 if is_rgb else 1] * np.float32((white - black) / 255) + black
        batch = (scaled.transpose(2, 0, 1) if self._channels_first else scaled)[None]
        output = self._run_inference(np.ascontiguousarray(batch, np.float32))[0]
        vector = np.asarray(output, np.float32).ravel()
        if not 2 <= len(vector) <= MAX_DIMS:
            raise SetupError(
                f"{self.path} is not a face embedder: its output has a length of {len(vector):,}, "
                f"not 2 to {MAX_DIMS:,}."
            )
        # A model may overflow on the wrong pixel range. A zero vector matches nothing.
        return l2_normalize(vector) if np.abs(vector).max() < 1e15 else np.zeros_like(vector)


def _read_model_file(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(f"The embedder {path} is not a file of at most 1 GB.")
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"The embedder {path} cannot be read: {error.strerror}.") from error


def _trim_interface(path: Path, graph: onnx.GraphProto) -> list[int]:
    """Reduce `graph` to one input and output, and return the input shape (0 = dynamic axis)."""
    if any(initializer.external_data for initializer in graph.initializer):
        raise SetupError(
            f"{path} stores its weights in external files: export it as a single file."
        )
    # SFace lists its weights as inputs, including those that quantization has replaced.
    input_names = {name for node in graph.node for name in node.input}
    input_names -= {initializer.name for initializer in graph.initializer}
    inputs = [tensor for tensor in graph.input if tensor.name in input_names]
    shape = [axis.dim_value for tensor in inputs for axis in tensor.type.tensor_type.shape.dim]
    if len(inputs) != 1 or not _is_image_shape(shape):
        raise SetupError(
            f"{path} is not a face embedder: its input must be one square color image."
        )
    del graph.input[:], graph.output[1:]
    graph.input.extend(inputs)
    return shape


def _is_image_shape(shape: list[int]) -> bool:
    match shape:
        case [0 | 1, 3, height, width] | [0 | 1, height, width, 3]:
            return height == width and (not height or height in _VALID_SIDES_PX)
    return False
