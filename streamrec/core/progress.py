"""The progress callback of long operations."""

from collections.abc import Callable

type ProgressCallback = Callable[[float], None]
"""Receives the completed fraction, from 0 to 1."""


def ignore_progress(fraction: float) -> None:
    """Discard `fraction`. This is the default `ProgressCallback`."""
