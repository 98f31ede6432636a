"""A rewrite of an ONNX graph that makes it faster on ONNX Runtime's CPU provider."""

import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from streamrec.values import FloatArray


def expand_prelu(graph: onnx.GraphProto) -> None:
    """Replace each per-channel `PRelu` by `slope * x + (1 - slope) * Relu(x)`.

    The products are 1x1 depthwise convolutions, so the tensors stay in ONNX Runtime's blocked
    layout. That halves the time of a MobileNet.
    """
    initializers = {initializer.name: initializer for initializer in graph.initializer}

    def create_product(source: str, factors: FloatArray, target: str) -> onnx.NodeProto:
        graph.initializer.append(from_array(factors, f"{target}/factors"))
        return make_node("Conv", [source, f"{target}/factors"], [target], group=len(factors))

    def expand_node(node: onnx.NodeProto) -> list[onnx.NodeProto]:
        slope = initializers.get(node.input[1]) if node.op_type == "PRelu" else None
        if slope is None or slope.dims[1:] != [1, 1] or slope.dims[0] == 1:
            return [node]
        slopes, source, target = to_array(slope)[:, None], node.input[0], node.output[0]
        relu, rectified, linear = (f"{target}/{name}" for name in ("relu", "rectified", "linear"))
        return [
            make_node("Relu", [source], [relu]),
            create_product(relu, 1 - slopes, rectified),
            create_product(source, slopes, linear),
            make_node("Add", [linear, rectified], [target]),
        ]

    nodes = [new_node for node in graph.node for new_node in expand_node(node)]
    del graph.node[:]
    graph.node.extend(nodes)
