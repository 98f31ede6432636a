from functools import cache

import pytest

from streamrec.faces import onnx_session
from streamrec.faces.detection import yunet
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip


@pytest.mark.parametrize("command", ["compare", "doctor", "evaluate", "redact", "watch"])
def test_device_reaches_every_onnx_session(
    recognizer, cli, models_directory, tmp_path, monkeypatch, command
):
    devices = []

    def select_provider(device):
        devices.append(device)
        return "CPUExecutionProvider"

    monkeypatch.setattr(onnx_session, "select_provider", select_provider)
    monkeypatch.setattr(yunet, "_load_model", cache(yunet._load_model.__wrapped__))
    monkeypatch.chdir(tmp_path)
    clip_path = write_clip(tmp_path / "a.mp4", (0.2, "Grace"))
    args = {
        "compare": [HOPPER, HOPPER],
        "evaluate": [],
        "redact": [HOPPER, "--output", "copy.jpg"],
    }.get(command, [clip_path])
    cli(command, *args, "--models-dir", models_directory, "--embedder=none", "--device=cuda")
    assert set(devices) == {"cuda"}
