"""Diagnosis of native libraries that fail to import."""

from collections.abc import Iterator
from contextlib import contextmanager

from streamrec.errors import SetupError

_REQUIRED_WHEEL = "opencv-contrib-python"
_OPENCV_WHEELS = (
    _REQUIRED_WHEEL,
    f"{_REQUIRED_WHEEL}-headless",
    "opencv-python",
    "opencv-python-headless",
)
_SYSTEM_LIBRARIES = ("libGL", "libglib", "libgthread", "libxcb")


def check_opencv_wheels() -> None:
    """Raise `SetupError` if several OpenCV wheels are installed: they share one directory."""
    from importlib.metadata import distributions

    installed_wheels = [name for name in _OPENCV_WHEELS if any(distributions(name=name))]
    if len(installed_wheels) > 1:
        raise SetupError(
            f"{' and '.join(installed_wheels)} have overwritten each other: run `pip uninstall "
            f"{' '.join(installed_wheels)}` and then `pip install {_REQUIRED_WHEEL}`."
        )


@contextmanager
def translate_import_errors() -> Iterator[None]:
    """Convert an import failure inside the block to a `SetupError` with the cause and the fix."""
    try:
        yield
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        if any(library in cause for library in _SYSTEM_LIBRARIES):
            raise SetupError(
                f"OpenCV needs the system library {cause.partition(':')[0]}: on Debian or Ubuntu "
                "run `sudo apt install libgl1 libglib2.0-0`, on Fedora `sudo dnf install "
                "mesa-libGL glib2`."
            ) from error
        check_opencv_wheels()
        raise SetupError(f"A library failed to import ({cause}): reinstall streamrec.") from error
    except AttributeError as error:
        if "cv2" in str(error):  # an older wheel may have overwritten the required one
            check_opencv_wheels()
        raise
