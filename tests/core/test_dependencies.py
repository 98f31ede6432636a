import os
import subprocess
import sys

import pytest

from tests.support.samples import HOPPER


def execute_with_stubs(stub_directory, *args):
    """Execute a command with `stub_directory` first on the module search path."""
    command = [sys.executable, "-m", "streamrec", *args, "--db", stub_directory / "faces.db"]
    environment = os.environ | {"PYTHONPATH": str(stub_directory)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("args", [["enroll", "Grace", HOPPER], ["doctor"]])
def test_missing_libgl_error_gives_the_install_command(tmp_path, args):
    (tmp_path / "cv2.py").write_text(
        "raise ImportError('libGL.so.1: cannot open shared object file: No such file or directory')"
    )
    result = execute_with_stubs(tmp_path, *args)
    assert result.returncode == 1
    assert (
        "libGL.so.1: on Debian or Ubuntu run `sudo apt install libgl1"
        in result.stdout + result.stderr
    )
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("args", [["watch", "a.mp4"], ["doctor"]])
def test_conflicting_opencv_wheels_error_gives_the_uninstall_command(tmp_path, args):
    (tmp_path / "cv2.py").touch()
    (metadata_directory := tmp_path / "opencv_python_headless-4.9.dist-info").mkdir()
    (metadata_directory / "METADATA").write_text("Name: opencv-python-headless\nVersion: 4.9\n")
    result = execute_with_stubs(tmp_path, *args)
    assert result.returncode == 1
    assert (
        "pip uninstall opencv-contrib-python opencv-python-headless"
        in result.stdout + result.stderr
    )
    assert "Traceback" not in result.stderr
