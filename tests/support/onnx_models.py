"""A minimal ONNX embedder: a random projection of the average-pooled image."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DIMS = 48


def write_model(
    path, *, seed=0, shape=(1, 3, 112, 112), weights_as_inputs=False, dims=DIMS, gain=1.0
):
    """Write a model that clips its input to [-1, 0), so only the pixel range -1 to 1 works.

    `weights_as_inputs` lists the weights as graph inputs, as SFace does, including an unused one.
    """
    projection = gain * np.random.default_rng(seed).normal(size=(3 * 8 * 8, dims))
    weights = {"projection": projection, "low": np.array(-1), "high": np.array(-0.001)}
    order = [0, 3, 1, 2] if shape[-1] == 3 else [0, 1, 2, 3]
    nodes = [
        helper.make_node("Transpose", ["image"], ["planes"], perm=order),
        helper.make_node("Clip", ["planes", "low", "high"], ["clipped"]),
        helper.make_node(
            "AveragePool", ["clipped"], ["pooled"], kernel_shape=[14, 14], strides=[14, 14]
        ),
        helper.make_node("Flatten", ["pooled"], ["flattened"]),
        helper.make_node("MatMul", ["flattened", "projection"], ["embedding"]),
    ]
    inputs = {"image": shape} | (
        {"projection": projection.shape, "unused": (3,)} if weights_as_inputs else {}
    )
    graph = helper.make_graph(
        nodes,
        "tiny",
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, size)
            for name, size in inputs.items()
        ],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, (1, dims))],
        [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in weights.items()
        ],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path
