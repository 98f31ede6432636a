from streamrec.embedding.fusion import get_calibration_path, read_fusion
from streamrec.embedding.onnx_model import OnnxModel
from tests.support.onnx_models import write_model
from tests.support.samples import HOPPER


def test_calibration_detects_pixel_range(shared_model_path):
    assert read_fusion(OnnxModel(shared_model_path))[0].pixel_format[:2] == (-1, 1)


def test_model_with_mismatched_or_missing_calibration_is_rejected(cli, model_path):
    write_model(model_path, seed=1)
    for _ in range(2):
        result = cli("enroll", "Grace", HOPPER, "--embedder", model_path)
        assert result.exit_code == 1
        assert f"streamrec calibrate FOLDER --embedder {model_path}" in result.stderr
        get_calibration_path(model_path).unlink(missing_ok=True)
    assert cli("enroll", "Grace", HOPPER).exit_code == 0, "a rejected embedder is not stored"


def test_calibration_rejects_too_few_people(cli, people_directory, model_path):
    result = cli("calibrate", people_directory / "s1", "--embedder", model_path)
    assert result.exit_code == 1
    assert "needs 30 people" in result.stderr


def test_calibration_rejects_model_with_constant_output(cli, people_directory, tmp_path):
    model_path = write_model(tmp_path / "constant.onnx", gain=0)
    result = cli("calibrate", people_directory, "--embedder", model_path)
    assert "does not distinguish these people" in result.stderr
    assert not get_calibration_path(model_path).exists()
