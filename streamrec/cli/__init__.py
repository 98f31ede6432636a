"""The command-line interface: a thin client of the Python API, one module per command group.

`--help` imports all of these modules, so they import numeric libraries only in functions.
"""

import gc
import io
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from streamrec.capture.urls import is_url, redact_url
from streamrec.cli.application import create_minimal_app
from streamrec.cli.errors import format_error
from streamrec.cli.printing import print_message
from streamrec.core.dependencies import translate_import_errors
from streamrec.errors import StreamrecError, UsageError

_MULTITHREADED_BLAS_COMMANDS = ("evaluate", "train")
_GC_DELAY_S = 2.0


def run_command(args: Sequence[str]) -> int:
    """Run one command and return its exit code: 0 for success, 1 for failure, 2 for bad usage."""
    try:
        with translate_import_errors():
            app = create_minimal_app(args)
            return app(args, prog_name="streamrec", standalone_mode=False) or 0
    except typer.Abort:
        message, exit_code = "Cancelled.", 1
    except typer.TyperException as error:
        message, exit_code = f"{error.format_message()} See --help.", error.exit_code
    except StreamrecError as error:
        message, exit_code = format_error(error), 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        message = f"{error.filename or 'The output'} failed: {error.strerror or error}."
        exit_code = 1
    print_message(_redact_urls(message, args))
    return exit_code


def main() -> None:
    args = sys.argv[1:]
    command_name = next((arg for arg in args if not arg.startswith("-")), None)
    # On import, NumPy starts one BLAS thread per core, and each busy-waits for about 0.1 s.
    if command_name not in _MULTITHREADED_BLAS_COMMANDS:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    if os.name == "posix":
        # File descriptor 2 is redirected while any thread loads a model, so write to a duplicate.
        sys.stderr = os.fdopen(os.dup(2), "w", 1, "utf-8", "replace")
    with _defer_garbage_collection():
        exit_code = run_command(args)
    sys.exit(exit_code)


@contextmanager
def _defer_garbage_collection() -> Iterator[None]:
    """Disable the garbage collector for `_GC_DELAY_S`, then freeze all existing objects.

    Objects created by imports never become garbage. Traversing numba's repeatedly, during import
    and at exit, would nearly double the startup time.
    """

    def enable_collector() -> None:
        gc.freeze()
        gc.enable()

    gc.disable()
    timer = threading.Timer(_GC_DELAY_S, enable_collector)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        enable_collector()


def _redact_urls(message: str, args: Sequence[str]) -> str:
    """Remove from `message` each URL in `args` that may contain credentials.

    A URL passed to the wrong parameter appears verbatim in the error, as an invalid value or path.
    """
    for arg in args:
        value = arg.partition("=")[2] if arg.startswith("--") else arg
        if is_url(value) and _may_contain_secret(value):
            message = message.replace(value, "<URL>").replace(str(Path(value)), "<URL>")
    return message


def _may_contain_secret(url: str) -> bool:
    try:
        return redact_url(url) != url
    except UsageError:  # not a valid stream URL, so its secret parts are unknown
        return True
