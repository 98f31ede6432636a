"""The built distributions."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="uv builds the distributions")


@pytest.fixture(scope="module")
def distribution_directory(tmp_path_factory):
    """An sdist, and a wheel that is built from it."""
    directory = tmp_path_factory.mktemp("dist")
    subprocess.run(["uv", "build", "--quiet", "--out-dir", directory, ROOT], check=True)
    return directory


def test_sdist_contains_both_networks(distribution_directory):
    with tarfile.open(next(distribution_directory.glob("*.tar.gz"))) as sdist:
        assert sum(name.endswith(".tflite") for name in sdist.getnames()) == 2


@pytest.mark.skipif(os.name != "posix", reason="HOME selects the cache directory on POSIX only")
def test_wheel_runs_demo_without_writable_cache_directory(distribution_directory, tmp_path):
    site_directory = tmp_path / "site"
    with zipfile.ZipFile(next(distribution_directory.glob("*.whl"))) as wheel:
        wheel.extractall(site_directory)
    assert (site_directory / "streamrec/web/static/index.html").is_file()
    assert (site_directory / "streamrec/py.typed").is_file()
    # A file in place of each cache directory blocks writes for root too.
    for package in list(site_directory.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(site_directory), "HOME": os.devnull, "STREAMREC_OFFLINE": "1"}
    code = "import streamrec.cli; print(streamrec.__file__); streamrec.cli.main()"
    result = subprocess.run(
        [sys.executable, "-c", code, "demo"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(str(site_directory))
    assert "Grace Hopper" in result.stdout
    assert "matplotlib" not in result.stderr.lower()
