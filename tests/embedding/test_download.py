import errno
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from streamrec.core.models import YUNET
from streamrec.embedding import download
from streamrec.errors import SetupError
from tests.support.hub import run_hub
from tests.support.waiting import wait_until

CONTENT = b"weights" * 1000
MODEL = replace(YUNET, size_bytes=len(CONTENT), sha256=hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def hub(monkeypatch):
    with run_hub(monkeypatch) as server:
        server.add_model(MODEL, CONTENT)
        yield server


def download_model(directory, *, required=False):
    """Download `MODEL`, and return the number of announcements."""
    announcements = []
    download.download_missing_models(
        [MODEL], directory, lambda *args: announcements.append(args), required=required
    )
    return len(announcements)


def list_visible_files(directory):
    return [path.name for path in directory.iterdir() if not path.name.startswith(".")]


def test_concurrent_callers_download_and_announce_once(hub, tmp_path):
    directory = tmp_path / "new" / "models"
    hub.response_gate.clear()
    with ThreadPoolExecutor(4) as executor:
        announcement_counts = executor.map(download_model, [directory] * 4)
        wait_until(lambda: hub.requested_paths)
        hub.response_gate.set()
        assert sum(announcement_counts) == 1
    assert len(hub.requested_paths) == 1
    assert list_visible_files(directory) == [MODEL.file_name]
    assert (directory / MODEL.file_name).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (CONTENT[:-1], "SHA-256"),
        (CONTENT + b"!", "SHA-256"),
        (CONTENT[::-1], "SHA-256"),
        (None, "Not Found"),
    ],
    ids=["truncated", "extended", "modified", "missing"],
)
def test_failed_download_leaves_no_file(hub, tmp_path, content, expected_message):
    hub.add_model(MODEL, content)
    with pytest.raises(SetupError, match=expected_message):
        download_model(tmp_path)
    assert list_visible_files(tmp_path) == []


def test_timeout_is_remembered_until_it_expires_or_the_model_is_required(
    hub, tmp_path, monkeypatch
):
    hub.response_gate.clear()
    for directory_name in ("expired", "required"):
        with monkeypatch.context() as patch, pytest.raises(SetupError, match="timed out"):
            patch.setattr(download, "_OPTIONAL_TIMEOUT_S", 0.05)
            download_model(tmp_path / directory_name)
        with pytest.raises(SetupError, match="less than an hour ago"):
            download_model(tmp_path / directory_name)
    wait_until(lambda: len(hub.requested_paths) == 2)
    hub.response_gate.set()
    os.utime(tmp_path / "expired" / ".download.failed", (0, 0))
    assert download_model(tmp_path / "expired") == 1
    assert download_model(tmp_path / "required", required=True) == 1
    assert len(hub.requested_paths) == 4


def test_read_only_directory_fails_without_a_connection(hub, tmp_path, monkeypatch):
    def raise_read_only_error(**_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    if os.geteuid() == 0:  # file modes do not restrict root
        monkeypatch.setattr(download, "TemporaryFile", raise_read_only_error)
    (directory := tmp_path / "models").mkdir(mode=0o500)
    with pytest.raises(SetupError, match="cannot be written"):
        download_model(directory)
    assert (hub.requested_paths, list(directory.iterdir())) == ([], [])


def test_invalid_endpoint_is_reported_without_its_value(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "secret")
    with pytest.raises(SetupError, match=r"^HF_ENDPOINT is not a valid URL\.$"):
        download_model(tmp_path)
