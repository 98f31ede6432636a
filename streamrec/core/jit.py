"""Compilation of numba kernels."""

import logging
from collections.abc import Callable
from typing import Any, cast

from numba import njit

logger = logging.getLogger(__name__)


def compile_kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Return a decorator that compiles a function with `numba.njit(nogil=True, **options)`.

    Machine code is cached on disk. If neither the package nor the user's cache directory is
    writable, as in a read-only container, each process compiles the kernels that it calls.
    """

    def decorate_function(function: F) -> F:
        kernel = njit(nogil=True, **options)(function)
        try:
            kernel.enable_caching()
        except RuntimeError:
            logger.info("No writable cache directory for %s; set NUMBA_CACHE_DIR.", kernel.__name__)
        return cast("F", kernel)

    return decorate_function
