"""Polling for a condition that another thread or process establishes."""

import time


def wait_until(condition, timeout_s=30):
    """Return the first truthy result of `condition()`, or fail after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_s} s."
        time.sleep(0.02)
    return result
