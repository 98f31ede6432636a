"""Terminal output: results on stdout; messages, log records and progress bars on stderr."""

import json
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import batched
from typing import TYPE_CHECKING, Any

from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.text import CONTROL_CHARACTERS, replace_control_characters
from streamrec.outputs.spreadsheet import iter_csv_chunks

if TYPE_CHECKING:
    from rich.console import Console

_CHUNK_ROW_COUNT = 1000
_LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"

_package_logger = logging.getLogger("streamrec")


def print_message(message: str) -> None:
    print(replace_control_characters(message), file=sys.stderr, flush=True)


def print_json(records: Iterable[Mapping[str, Any]]) -> None:
    """Print `records` as JSON Lines."""
    for record in records:
        # `json` escapes only the control characters below U+0020.
        line = json.dumps(record, ensure_ascii=False)
        sys.stdout.write(CONTROL_CHARACTERS.sub(lambda m: f"\\u{ord(m[0]):04x}", line) + "\n")
    sys.stdout.flush()


def print_csv(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    print_chunks(iter_csv_chunks(columns, records))


def print_chunks(chunks: Iterable[str]) -> None:
    sys.stdout.writelines(chunks)
    sys.stdout.flush()


class TablePrinter:
    """Prints aligned columns incrementally, so memory use is independent of the row count."""

    def __init__(self, *headings: str) -> None:
        """Pad a heading with spaces to reserve column width for later rows."""
        self._headings = headings
        self._widths = [0] * len(headings)
        self.row_count = 0

    def print_rows(self, rows: Iterable[Sequence[str]]) -> None:
        from rich.cells import cell_len

        sanitized_rows = (tuple(map(replace_control_characters, row)) for row in rows)
        for chunk in batched(sanitized_rows, _CHUNK_ROW_COUNT, strict=False):
            lines = chunk if self.row_count else (self._headings, *chunk)
            self.row_count += len(chunk)
            self._widths = [
                max(width, *map(cell_len, column))
                for width, column in zip(self._widths, zip(*lines, strict=True), strict=True)
            ]
            for line in lines:
                padded_cells = (
                    cell + " " * (width - cell_len(cell))
                    for cell, width in zip(line, self._widths, strict=True)
                )
                print("  ".join(padded_cells).rstrip())
        sys.stdout.flush()


@contextmanager
def print_log_records() -> Iterator[None]:
    """Print all records of the `streamrec` loggers on stderr, until the context exits.

    The root logger is not configured: records of other libraries may contain URLs and paths.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(_LOG_FORMAT))
    previous_level = _package_logger.level
    _package_logger.addHandler(handler)
    _package_logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        _package_logger.setLevel(previous_level)
        _package_logger.removeHandler(handler)


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print each Python warning as a plain message, until the context exits."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print_message(str(message))
        yield


@contextmanager
def show_progress(title: str, *, enabled: bool = True) -> Iterator[ProgressCallback]:
    """Show a progress bar if stderr is a terminal, and yield a setter for the completed fraction.

    `--verbose` disables the bar, because log records would overwrite it.
    """
    if not (enabled and sys.stderr.isatty()) or _package_logger.isEnabledFor(logging.DEBUG):
        yield ignore_progress
        return
    from rich.progress import Progress

    console = _get_console()
    # Results go through the bar's console only if stdout is the terminal too.
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task_id = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task_id, completed=fraction)


def collect_with_progress[T](items: Iterable[T], total_count: int, title: str) -> list[T]:
    """Return `items` as a list, and show a progress bar while consuming them."""
    collected_items = []
    with show_progress(title) as set_progress:
        for item in items:
            collected_items.append(item)
            set_progress(len(collected_items) / total_count)
    return collected_items


@cache
def _get_console() -> Console:
    """Return the console of all progress bars. Rich nests the bars that share a console."""
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True)
