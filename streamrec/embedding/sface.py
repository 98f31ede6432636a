"""SFace on the CPU, with its matrix products in 8-bit integers.

SFace is a MobileNet. ONNX Runtime multiplies the matrices, and `sface_kernel` does the steps in
between. Activations are scaled at each call, so no calibration data is needed.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from streamrec.embedding import sface_kernel
from streamrec.faces.onnx_session import InferenceFunction, create_inference_function
from streamrec.values import FloatArray

_MAX_WEIGHT = 63
"""Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights would overflow."""
_PIXEL_RANGE = 1 / 128, -127.5 / 128
"""The step and the minimum to which SFace's first two nodes scale a pixel."""

type _Constants = dict[str, NDArray[Any]]


class _Layer(NamedTuple):
    """`PReLU(gain * (weights @ x) + bias)`, with one gain, bias and slope per output."""

    weights: FloatArray
    """(outputs, inputs)"""
    gain: FloatArray
    bias: FloatArray
    slopes: FloatArray
    stride: int


class _IntegerLayer(NamedTuple):
    multiply: InferenceFunction
    activation: FloatArray
    """The argument of `sface_kernel.activate_row`."""


class SFaceNetwork:
    """The network in the published SFace file, whose graph has a fixed structure. Thread-safe."""

    def __init__(self, path: Path, graph: onnx.GraphProto) -> None:
        constants = _read_constants(graph)
        *convolutions, dense_layer = _iter_layers(graph, constants)
        self._pointwise_layers = [_quantize_layer(path, layer) for layer in convolutions[::2]]
        self._depthwise_layers = [
            (np.array([*(layer.gain * layer.weights.T), layer.bias, layer.slopes]), layer.stride)
            for layer in convolutions[1::2]
        ]
        *_, normalization, _ = (node for node in graph.node if node.op_type == "BatchNormalization")
        self._feature_gain, self._feature_offset = _read_normalization(normalization, constants)
        self._dense_layer = _quantize_layer(path, dense_layer)

    def run_inference(self, batch: FloatArray) -> list[FloatArray]:
        """Return the embedding of a (1, 3, 112, 112) RGB `batch` with values from 0 to 255."""
        padded = np.pad(batch[0].astype(np.uint8), ((0, 0), (1, 1), (1, 1)), constant_values=128)
        values = sface_kernel.extract_patches(padded)
        ranges = np.full((len(values), 2), _PIXEL_RANGE, np.float32)
        *layers, last_layer = self._pointwise_layers
        for layer, (depthwise, stride) in zip(layers, self._depthwise_layers, strict=True):
            values, ranges = sface_kernel.run_depthwise_block(
                layer.multiply(values)[0], ranges, layer.activation, depthwise, stride
            )
        features = _run_layer(last_layer, values, ranges)
        features = (features * self._feature_gain + self._feature_offset).transpose(2, 0, 1).ravel()
        values, ranges = np.empty((1, 1, len(features)), np.uint8), np.empty((1, 2), np.float32)
        sface_kernel.quantize_row(features, values[0, 0], ranges[0])
        return [_run_layer(self._dense_layer, values, ranges)]


def _run_layer(layer: _IntegerLayer, values: NDArray[np.uint8], ranges: FloatArray) -> FloatArray:
    (products,) = layer.multiply(values)
    output = np.empty(products.shape, np.float32)
    for y, row in enumerate(products):
        sface_kernel.activate_row(row, ranges[y], layer.activation, output[y])
    return output


def _quantize_layer(path: Path, layer: _Layer) -> _IntegerLayer:
    steps = np.maximum(layer.weights.max(axis=1), -layer.weights.min(axis=1)) / _MAX_WEIGHT
    scaled = layer.weights / steps[:, None]
    np.rint(scaled, scaled)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["values", "weights"], ["products"])],
        "layer",
        [helper.make_tensor_value_info("values", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("products", TensorProto.INT32, None)],
        [numpy_helper.from_array(scaled.astype(np.int8).T, "weights")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    steps *= layer.gain
    activation = np.array([steps, steps * scaled.sum(axis=1), layer.bias, layer.slopes], np.float32)
    return _IntegerLayer(create_inference_function(path, model, "cpu"), activation)


def _iter_layers(graph: onnx.GraphProto, constants: _Constants) -> Iterator[_Layer]:
    """Yield each convolution, and the dense layer, with the two nodes that follow it."""
    consumers = {node.input[0]: node for node in graph.node if node.input}
    for node in graph.node:
        if node.op_type not in ("Conv", "Gemm"):
            continue
        weights, normalization = constants[node.input[1]], consumers[node.output[0]]
        weights = weights.reshape(len(weights), -1)
        gain, offset = _read_normalization(normalization, constants)
        if node.op_type == "Gemm":
            bias = gain * constants[node.input[2]] + offset
            yield _Layer(weights, gain, bias, np.ones_like(gain), 1)
        else:
            slopes = constants[consumers[normalization.output[0]].input[1]].ravel()
            stride, _ = helper.get_node_attr_value(node, "strides")
            yield _Layer(weights, gain, offset, slopes, stride)


def _read_normalization(node: onnx.NodeProto, constants: _Constants) -> tuple[FloatArray, ...]:
    """Return a `BatchNormalization` as a gain and an offset."""
    scale, bias, mean, variance = (constants[name] for name in node.input[1:])
    gain = scale / np.sqrt(variance + helper.get_node_attr_value(node, "epsilon"))
    return gain, bias - gain * mean


def _read_constants(graph: onnx.GraphProto) -> _Constants:
    """Return the initializers by name, and the weights that are decoded from quantized blocks."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            integers, scales, zero_points = (constants[name] for name in node.input)
            blocks = integers.reshape(*scales.shape, -1).astype(np.float32)
            blocks -= zero_points[..., None]
            blocks *= scales[..., None]
            constants[node.output[0]] = blocks.reshape(integers.shape)
        elif node.op_type == "Reshape":
            constants[node.output[0]] = constants[node.input[0]]
    return constants
