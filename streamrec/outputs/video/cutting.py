"""Cutting intervals from a recording, at its full resolution and frame rate, with its audio."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from heapq import heappush, heapreplace
from math import inf
from pathlib import Path

from streamrec.capture.container import find_keyframe_before
from streamrec.capture.geometry import Geometry
from streamrec.capture.video import open_video
from streamrec.core.output_files import create_output_file
from streamrec.core.progress import ProgressCallback
from streamrec.errors import SourceError
from streamrec.outputs.video.writer import VideoWriter
from streamrec.values import Frame

MAX_OPEN_WRITER_COUNT = 4
"""Each encoder buffers frames, so this bounds the memory for a crowd of concurrent sightings."""


@dataclass(frozen=True)
class Cut:
    """The frames in [start_s, end_s), and the new file that receives them."""

    start_s: float
    end_s: float
    output: Path


@dataclass(frozen=True)
class CutResult:
    cut: Cut
    first_frame_s: float | None
    """The time in the recording of the output's first frame; None if no file was written."""
    error: SourceError | None = None


@dataclass
class DecodingPass:
    """Cuts, sorted by `start_s`, that share one decoding of the recording."""

    cuts: list[Cut] = field(default_factory=list)
    end_s: float = 0
    writer_ends_s: list[float] = field(default_factory=list)
    """A heap of the time from which each writer is free."""

    def try_add_cut(self, cut: Cut) -> bool:
        if len(self.writer_ends_s) < MAX_OPEN_WRITER_COUNT:
            heappush(self.writer_ends_s, cut.end_s)
        elif self.writer_ends_s[0] <= cut.start_s:
            heapreplace(self.writer_ends_s, cut.end_s)
        else:
            return False
        self.cuts.append(cut)
        self.end_s = max(self.end_s, cut.end_s)
        return True


def plan_passes(cuts: Iterable[Cut], *, is_seekable: bool) -> list[DecodingPass]:
    """Group overlapping cuts. Without seeking, each pass starts at 0, so gaps do not end it."""
    passes: list[DecodingPass] = []
    open_passes: list[DecodingPass] = []
    for cut in sorted(cuts, key=lambda cut: cut.start_s):
        open_passes = [each for each in open_passes if not is_seekable or each.end_s >= cut.start_s]
        if not any(each.try_add_cut(cut) for each in open_passes):
            new_pass = DecodingPass()
            new_pass.try_add_cut(cut)
            passes.append(new_pass)
            open_passes.append(new_pass)
    return passes


def cut_recording(
    path: Path, geometry: Geometry, cuts: Sequence[Cut], on_progress: ProgressCallback
) -> Iterator[CutResult]:
    """Write each of `cuts`, and yield its result once its file is complete.

    A cut that reaches the end of a damaged recording keeps the frames that can be decoded.
    """
    passes = plan_passes(cuts, is_seekable=find_keyframe_before(path, inf) is not None)
    for index, decoding_pass in enumerate(passes):
        yield from _run_pass(
            path,
            geometry,
            decoding_pass,
            lambda fraction, index=index: on_progress((index + fraction) / len(passes)),  # type: ignore[misc]
        )


def _run_pass(
    path: Path, geometry: Geometry, decoding_pass: DecodingPass, on_progress: ProgressCallback
) -> Iterator[CutResult]:
    pending = deque(decoding_pass.cuts)
    start_s, end_s = pending[0].start_s, decoding_pass.end_s
    writers: list[_CutWriter] = []
    error = None
    with ExitStack() as exit_stack:
        try:
            video = open_video(path, start_s=start_s, end_s=end_s, geometry=geometry)
            for frame in exit_stack.enter_context(video):
                assert isinstance(frame, Frame)  # only a live source yields `Lost`
                while pending and pending[0].start_s <= frame.time_s:
                    writers.append(_CutWriter(path, pending.popleft(), exit_stack))
                for writer in writers.copy():
                    if frame.time_s < writer.cut.end_s:
                        writer.write_frame(frame)
                    else:
                        writers.remove(writer)
                        yield writer.finish_file(None)
                on_progress((frame.time_s - start_s) / (end_s - start_s))
        except SourceError as cause:
            error = cause
        for writer in (*writers, *(_CutWriter(path, cut, exit_stack) for cut in pending)):
            yield writer.finish_file(error)


class _CutWriter:
    """Creates its file with the first frame. An exception in `parent_stack` discards the file."""

    def __init__(self, source: Path, cut: Cut, parent_stack: ExitStack) -> None:
        self.cut, self._source = cut, source
        self._exit_stack = parent_stack.enter_context(ExitStack())
        self._writer: VideoWriter | None = None
        self._first_frame_s = 0.0

    def write_frame(self, frame: Frame) -> None:
        if self._writer is None:
            self._first_frame_s = frame.time_s
            temporary_path = self._exit_stack.enter_context(create_output_file(self.cut.output))
            self._writer = self._exit_stack.enter_context(
                VideoWriter(temporary_path, self._source, frame.time_s)
            )
        self._writer.write_frame(frame.image, frame.time_s - self._first_frame_s)

    def finish_file(self, error: SourceError | None) -> CutResult:
        self._exit_stack.close()
        if self._writer:
            return CutResult(self.cut, self._first_frame_s, error)
        message = f"{self._source} cannot be decoded at {self.cut.start_s:.1f} s."
        return CutResult(self.cut, None, error or SourceError(message))
