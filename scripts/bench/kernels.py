"""The descriptor kernels compared with OpenCV on one core."""

import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib import cbook

from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from streamrec.descriptors import cell_histograms, eigenfilters, grab, scbp
from streamrec.descriptors.cells import Histograms
from streamrec.values import Image

_FILTERS = eigenfilters().astype(np.float32)


@dataclass(frozen=True)
class Timing:
    streamrec_ms: float
    opencv_ms: float

    @property
    def speedup(self) -> float:
        return self.opencv_ms / self.streamrec_ms


def load_sample_face() -> Image:
    """Return a real face as a 128x128 grayscale image."""
    path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    portrait = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(portrait[110:330, 155:375], (128, 128), interpolation=cv2.INTER_AREA)


def compute_scbp_with_opencv(gray: Image) -> Histograms:
    """Compute SCBP with 42 float32 calls of cv2.filter2D and streamrec's histogram kernel."""
    buffer = gray.astype(np.float32)
    first_layer = [cv2.filter2D(buffer, -1, kernel) for kernel in _FILTERS]
    codes = np.zeros((7, *gray.shape), np.uint8)
    for map_index, code in enumerate(codes):
        for k in reversed(range(6)):
            if map_index:  # reusing one buffer keeps the second-layer responses in the CPU cache
                response = cv2.filter2D(first_layer[map_index - 1], -1, _FILTERS[k], buffer)
            else:
                response = first_layer[k]
            code += code
            code += (response > 0).view(np.uint8)
    return cell_histograms(codes)


def time_scbp() -> Timing:
    """Time SCBP with 8x8 cells against `compute_scbp_with_opencv`."""
    face = load_sample_face()
    return _time_functions(lambda: scbp(face), lambda: compute_scbp_with_opencv(face))


def time_grab() -> Timing:
    """Time the four windows of GRAB-3-5-7-9 against OpenCV's single-map LBPH, with 8x8 cells."""
    face, labels = load_sample_face(), np.zeros(1, np.int32)
    lbph = cv2.face.LBPHFaceRecognizer.create()
    return _time_functions(lambda: grab(face), lambda: lbph.train([face], labels))


def _time_functions(
    run_streamrec: Callable[[], object], run_opencv: Callable[[], object]
) -> Timing:
    """Return the minimum of interleaved rounds, so that background load affects both alike."""
    thread_count = cv2.getNumThreads()
    cv2.setNumThreads(1)
    functions = run_streamrec, run_opencv
    rounds_s = [
        [timeit.timeit(function, timer=time.thread_time, number=20) / 20 for function in functions]
        for _ in range(20)
    ]
    cv2.setNumThreads(thread_count)
    return Timing(*(1000 * np.min(rounds_s, axis=0)))


def measure_kernels(_: BenchmarkContext) -> Iterator[Measurement]:
    for title, timing, floor, target in (
        ("SCBP at 128x128, against cv2.filter2D", time_scbp(), 5, 8),
        ("GRAB-3-5-7-9, against OpenCV's LBPH", time_grab(), 5, 10),
    ):
        note = f"{timing.streamrec_ms:.3f} ms against {timing.opencv_ms:.3f} ms"
        yield Measurement(title, timing.speedup, "x", floor, target, note, higher_is_better=True)
