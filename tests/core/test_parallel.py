import itertools
import threading
import time

import cv2
import pytest

from streamrec.core.parallel import limit_library_threads, map_in_order


def test_results_are_in_input_order():
    def delay_even_number(number):
        time.sleep(0.002 * (number % 2 == 0))
        return number

    assert list(map_in_order(delay_even_number, range(50))) == list(range(50))


def test_read_ahead_is_bounded_and_threads_are_joined():
    thread_count, numbers = threading.active_count(), itertools.count()
    results = map_in_order(str, numbers)
    assert next(results) == "0"
    results.close()
    assert next(numbers) < 40
    assert threading.active_count() <= thread_count


def test_exception_propagates_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_in_order(lambda number: 1 / number, [1, 0, 2]))


def test_outermost_block_restores_the_library_thread_count():
    initial_count = cv2.getNumThreads()
    with limit_library_threads():
        with limit_library_threads():
            pass
        assert cv2.getNumThreads() == 1
    assert cv2.getNumThreads() == initial_count
