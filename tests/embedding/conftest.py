import shutil

import pytest

from streamrec.cli import run_command
from streamrec.embedding.onnx_model import OnnxModel
from streamrec.faces.finder import FaceFinder
from tests.support.onnx_models import write_model
from tests.support.samples import get_orl_path
from tests.support.scenes import crop_head


@pytest.fixture(scope="session")
def people_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("people")
    for person in range(1, 33):
        (directory / f"s{person}").mkdir()
        for view in (1, 2):
            shutil.copy(get_orl_path(person, view), directory / f"s{person}")
    return directory


@pytest.fixture(scope="session")
def shared_model_path(tmp_path_factory, people_directory):
    """A calibrated model that tests must not modify."""
    path = write_model(tmp_path_factory.mktemp("model") / "tiny.onnx")
    assert run_command(["calibrate", str(people_directory), "--embedder", str(path)]) == 0
    return path


@pytest.fixture
def model_path(shared_model_path, tmp_path):
    """A private copy of the calibrated model."""
    return shutil.copytree(shared_model_path.parent, tmp_path / "model") / shared_model_path.name


@pytest.fixture(scope="session")
def face_sample():
    return FaceFinder().find_faces(crop_head("Grace", 240))[0]


@pytest.fixture
def embedded_samples(monkeypatch):
    """The sample of each inference."""
    samples, compute_embedding = [], OnnxModel.compute_embedding

    def record_call(self, sample, *args, **options):
        samples.extend([sample] * (2 if options.get("add_mirrored") else 1))
        return compute_embedding(self, sample, *args, **options)

    monkeypatch.setattr(OnnxModel, "compute_embedding", record_call)
    return samples
