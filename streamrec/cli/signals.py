"""Handling of the signals that stop a command."""

import signal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

_TERMINATION_SIGNAL_NAMES = ("SIGTERM", "SIGHUP")


def handle_stop_signals(on_stop: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `on_stop` on SIGINT, SIGTERM or SIGHUP, until the context exits."""

    def handle_signal(signal_number: int, _frame: object) -> None:
        if signal_number == signal.SIGINT:
            signal.signal(signal_number, signal.SIG_DFL)  # a second Ctrl-C terminates immediately
        on_stop()

    return _install_handler(("SIGINT", *_TERMINATION_SIGNAL_NAMES), handle_signal)


def exit_on_termination() -> AbstractContextManager[None]:
    """Raise `SystemExit` on SIGTERM or SIGHUP, so that temporary files are deleted."""

    def handle_signal(signal_number: int, _frame: object) -> None:
        signal.signal(signal_number, signal.SIG_DFL)  # a second signal terminates immediately
        sys.exit(128 + signal_number)

    return _install_handler(_TERMINATION_SIGNAL_NAMES, handle_signal)


@contextmanager
def _install_handler(
    signal_names: Collection[str], handler: Callable[[int, object], None]
) -> Iterator[None]:
    previous_handlers = {
        number: signal.signal(number, handler)
        for number in signal.Signals
        if number.name in signal_names
        # `nohup` starts a process with SIGHUP ignored.
        and (number.name, signal.getsignal(number)) != ("SIGHUP", signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, previous_handler in previous_handlers.items():
            signal.signal(number, previous_handler)
