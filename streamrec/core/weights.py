"""Reading and writing `.npz` files of trained weights."""

import hashlib
import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamrec.errors import SetupError

logger = logging.getLogger(__name__)

type NamedArrays = Mapping[str, NDArray[Any]]


def read_arrays(path: Path) -> NamedArrays:
    """Return all arrays of a weights file, including `digest`. Pickled objects are rejected."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                Path(name).stem: np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except OSError as error:
        raise SetupError(f"The weights {path} cannot be read: {error.strerror}.") from error
    except (ValueError, zipfile.BadZipFile) as error:
        raise SetupError(f"{path} is damaged or is not a streamrec weights file.") from error
    logger.debug("Loaded %d arrays from weights with digest %s", len(arrays), arrays.get("digest"))
    return arrays


def write_arrays(path: Path, arrays: NamedArrays) -> None:
    """Write `arrays` and a digest of their contents, replacing `path` atomically."""
    digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
    temporary_path = path.with_name(f"{path.name}.partial")
    with temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, digest=np.array(digest.hexdigest()[:16]), **arrays)
    temporary_path.replace(path)


def select_by_prefix(arrays: NamedArrays, prefix: str) -> NamedArrays:
    """Return the arrays whose key is `<prefix>.<name>`, keyed by `<name>`."""
    key_prefix = f"{prefix}."
    return {
        key.removeprefix(key_prefix): array
        for key, array in arrays.items()
        if key.startswith(key_prefix)
    }


def add_prefix(prefix: str, arrays: NamedArrays) -> NamedArrays:
    """Return `arrays` keyed by `<prefix>.<name>`: the inverse of `select_by_prefix`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}
