from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from streamrec.embedding.prelu import expand_prelu
from streamrec.faces.onnx_session import create_inference_function


@pytest.mark.parametrize("max_slope", [1, 2])
def test_expanded_prelu_equals_its_definition(max_slope):
    random = np.random.default_rng(0)
    slopes = random.uniform(-1, max_slope, (16, 1, 1)).astype(np.float32)
    batch = random.normal(size=(1, 16, 5, 5)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("PRelu", ["x", "slopes"], ["y"])],
        "prelu",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, batch.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, batch.shape)],
        [onnx.numpy_helper.from_array(slopes, "slopes")],
    )
    expand_prelu(graph)
    assert "PRelu" not in {node.op_type for node in graph.node}
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (actual,) = create_inference_function(Path("prelu.onnx"), model, "cpu")(batch)
    assert actual == pytest.approx(np.where(batch > 0, batch, slopes * batch), abs=1e-5)
