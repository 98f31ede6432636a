from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import onnx
import pytest

from streamrec.core.models import SFACE
from streamrec.core.parallel import map_in_order
from streamrec.embedding.onnx_model import OnnxModel, PixelFormat
from streamrec.errors import SetupError
from streamrec.faces.alignment import align_five_points
from streamrec.matching.projection import l2_normalize
from tests.support.onnx_models import write_model

PIXEL_FORMAT = PixelFormat(-1, 1, rgb=True)


@pytest.mark.parametrize(
    "model_options",
    [
        {"weights_as_inputs": True},
        {"shape": (1, 112, 112, 3)},
        {"shape": ("batch", 3, 112, 112)},
        {"shape": ("batch", "height", "width", 3)},
    ],
)
def test_input_layouts_give_equal_embeddings(tmp_path, face_sample, model_options):
    expected = OnnxModel(write_model(tmp_path / "plain.onnx")).compute_embedding(
        face_sample, PIXEL_FORMAT
    )
    actual = OnnxModel(write_model(tmp_path / "other.onnx", **model_options)).compute_embedding(
        face_sample, PIXEL_FORMAT
    )
    assert expected @ actual == pytest.approx(1, abs=1e-5)


def test_model_is_thread_safe(tmp_path, face_sample):
    model = OnnxModel(write_model(tmp_path / "m.onnx"))
    samples = [replace(face_sample, landmarks=face_sample.landmarks + shift) for shift in range(40)]
    compute_embedding = partial(model.compute_embedding, pixel_format=PIXEL_FORMAT)
    np.testing.assert_allclose(
        list(map_in_order(compute_embedding, samples)),
        list(map(compute_embedding, samples)),
        0,
        1e-6,
    )


@pytest.mark.parametrize(
    ("create_file", "expected_message"),
    [
        (lambda path: None, "is not a file"),
        (lambda path: path.mkdir(), "is not a file"),
        (lambda path: path.write_text("<html>Sign in</html>"), "not an ONNX file"),
        (lambda path: path.touch(), "one square color image"),
        (lambda path: write_model(path, shape=(1, 1, 112, 112)), "one square color image"),
        (lambda path: write_model(path, shape=(1, 3, 640, 640)), "one square color image"),
        (lambda path: write_model(path, shape=(1, 3, 224, 224)), "cannot run"),
        (lambda path: write_model(path, dims=5000), "length of 5,000"),
    ],
)
def test_invalid_model_file_raises_single_line_error(
    tmp_path, face_sample, capfd, create_file, expected_message
):
    create_file(path := tmp_path / "m.onnx")
    with pytest.raises(SetupError, match=expected_message) as raised:
        OnnxModel(path).compute_embedding(face_sample, PIXEL_FORMAT)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr().err == ""


def test_quantized_sface_is_close_to_opencv_result(models_directory, face_sample):
    path = models_directory / SFACE.file_name
    model = onnx.load(path)
    del model.graph.input[1:]
    network = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
    network.setInput(cv2.dnn.blobFromImage(align_five_points(face_sample, 100, 112), swapRB=True))
    expected = l2_normalize(network.forward().ravel())
    embedding = OnnxModel(path).compute_embedding(face_sample, PixelFormat(0, 255, rgb=True))
    assert embedding @ expected > 0.99


def test_unavailable_device_is_an_error_that_lists_the_available_ones(tmp_path):
    for device in ("abacus", "azure"):
        with pytest.raises(SetupError, match=f"no device '{device}', only .*cpu"):
            OnnxModel(write_model(tmp_path / "m.onnx"), device)


@pytest.mark.parametrize("width_px", [100, 20])
def test_model_input_is_invariant_to_face_rotation(face_sample, width_px):
    x, y, depth = face_sample.landmarks.T
    rotated = replace(
        face_sample,
        crop=cv2.rotate(face_sample.crop, cv2.ROTATE_90_CLOCKWISE),
        landmarks=np.column_stack([len(face_sample.crop) - y, x, depth]),
    )
    expected, actual = (
        align_five_points(sample, width_px, 112).ravel() for sample in (face_sample, rotated)
    )
    assert np.corrcoef(expected, actual)[0, 1] > 0.98
