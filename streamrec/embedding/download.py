"""Download of models from the hub, with SHA-256 verification."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from http.client import HTTPException, InvalidURL
from pathlib import Path
from tempfile import TemporaryFile
from urllib.request import urlopen

from filelock import FileLock

from streamrec.core.models import Model, is_model_intact
from streamrec.errors import SetupError

logger = logging.getLogger(__name__)

_DEFAULT_ENDPOINT = "https://huggingface.co"
_OPTIONAL_TIMEOUT_S, _REQUIRED_TIMEOUT_S = 4, 20
"""Socket timeouts. The first applies if the caller can continue without the models."""
_RETRY_INTERVAL_S = 3600
_LOCK_FILE_NAME, _FAILURE_FILE_NAME = ".download.lock", ".download.failed"


def download_missing_models(
    models: Sequence[Model],
    directory: Path,
    on_download: Callable[[Sequence[Model], Path], None],
    *,
    required: bool,
) -> None:
    """Download each of `models` that is missing from `directory` or damaged.

    Concurrent callers wait for the first. Unless `required`, a failure is raised again without
    a connection for `_RETRY_INTERVAL_S`. A read-only `directory` fails before any connection.
    """
    failure_path = directory / _FAILURE_FILE_NAME
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # An existing lock file can be writable in a directory that is not.
        TemporaryFile(dir=directory).close()
        with FileLock(directory / _LOCK_FILE_NAME):
            missing_models = [
                model for model in models if not is_model_intact(model, directory / model.file_name)
            ]
            if not missing_models:
                return
            if not required and _is_recent_failure(failure_path):
                raise SetupError("The download failed less than an hour ago.")
            on_download(missing_models, directory)
            timeout_s = _REQUIRED_TIMEOUT_S if required else _OPTIONAL_TIMEOUT_S
            try:
                for model in missing_models:
                    _write_atomically(directory / model.file_name, _fetch_model(model, timeout_s))
            except SetupError, OSError:
                failure_path.touch()
                raise
            failure_path.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"The directory cannot be written: {error.strerror}.") from error


def _is_recent_failure(failure_path: Path) -> bool:
    return (
        failure_path.exists()
        and abs(time.time() - failure_path.stat().st_mtime) < _RETRY_INTERVAL_S
    )


def _fetch_model(model: Model, timeout_s: float) -> bytes:
    # The endpoint is in no message, because a mirror's URL can contain credentials.
    endpoint = (os.environ.get("HF_ENDPOINT") or _DEFAULT_ENDPOINT).rstrip("/")
    logger.info("Downloading %s.", model.file_name)
    try:
        url = f"{endpoint}/{model.repository}/resolve/main/{model.file_name}"
        with urlopen(url, timeout=timeout_s) as response:
            content: bytes = response.read(model.size_bytes + 1)
    except ValueError, InvalidURL:
        raise SetupError("HF_ENDPOINT is not a valid URL.") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise SetupError(f"The download failed ({cause}).") from error
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise SetupError(f"The download of {model.file_name} does not match its SHA-256 hash.")
    return content


def _write_atomically(path: Path, content: bytes) -> None:
    """Write `path` through a temporary file with a fixed name. The caller holds the lock."""
    temporary_path = path.with_name(f"{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
