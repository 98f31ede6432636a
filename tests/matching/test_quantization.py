import numpy as np

from streamrec.matching.quantization import multiply_quantized


def test_multiply_quantized_on_a_small_array():
    matrices = np.array([[[1, -2, 3], [0, 127, -127]]], np.int8)
    assert multiply_quantized(matrices, np.array([[2, 1, 0.5]])).tolist() == [[1.5, 63.5]]
