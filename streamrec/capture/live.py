"""Timestamps, outage reporting and reconnection for live sources."""

import logging
import time
from collections.abc import Callable, Generator
from contextlib import closing
from datetime import datetime

from streamrec.capture.frames import FrameRateLimiter
from streamrec.capture.prefetcher import FramePrefetcher
from streamrec.values import Frame, Image, Lost

logger = logging.getLogger(__name__)

INITIAL_RETRY_DELAY_S = 0.25
MAX_RETRY_DELAY_S = 10.0
_STABLE_CONNECTION_S = 5.0
"""A connection that lasts this long resets the exponential backoff."""

type FrameGetter = Callable[[], Image] | None
"""A function that converts the frame that has just arrived to BGR; None for any other data."""
type Connection = Generator[FrameGetter]


class OutageError(Exception):
    """A connection failed, and a retry may succeed. The message contains no credentials."""


def read_live_frames(
    connect: Callable[[], Connection],
    fps: float | None,
    prefetcher: FramePrefetcher,
    log_label: str,
) -> Generator[Frame | Lost]:
    """Yield frames across reconnections, until `prefetcher` stops or a connection ends normally.

    Frames are timestamped on arrival, by one clock that continues through outages: a camera's own
    timestamps restart with each connection, and Motion JPEG has none. `log_label` identifies the
    source in log records, and must contain no secret.
    """
    rate_limiter = FrameRateLimiter(fps)
    frame_index, origin_s, is_down = 0, None, False
    arrived_at = datetime.now().astimezone()
    retry_delay_s = INITIAL_RETRY_DELAY_S
    while not prefetcher.stopped:
        connected_s = None
        try:
            with closing(connect()) as connection:
                for convert_frame in connection:
                    if prefetcher.stopped:
                        return
                    if convert_frame is None:
                        continue
                    now_s, arrived_at = time.monotonic(), datetime.now().astimezone()
                    if connected_s is None:
                        logger.info("%s: %s", log_label, "reconnected" if origin_s else "connected")
                    origin_s, connected_s = origin_s or now_s, connected_s or now_s
                    if now_s - connected_s > _STABLE_CONNECTION_S:
                        retry_delay_s = INITIAL_RETRY_DELAY_S
                    if rate_limiter.accept_frame(now_s - origin_s):
                        yield Frame(convert_frame(), frame_index, now_s - origin_s, arrived_at)
                        is_down = False
                    frame_index += 1
            return
        except OutageError as error:
            reason = str(error)
        if not is_down:
            is_down = True
            logger.warning("%s: outage started: %s", log_label, reason)
            yield Lost(arrived_at, reason)
        logger.debug("%s: %s; retrying in %g s", log_label, reason, retry_delay_s)
        prefetcher.wait_for_retry(retry_delay_s)
        retry_delay_s = min(2 * retry_delay_s, MAX_RETRY_DELAY_S)
