"""Dropping a stream's packets when decoding is too slow, so that latency stays bounded."""

import math

MAX_BACKLOG_S = 0.5
"""When decoding lags by more than this, the packets up to the next keyframe are dropped."""

_MAX_CLOCK_DRIFT = 0.002
"""The fraction by which a camera's clock may run slow without counting as latency."""
_EVALUATION_INTERVAL_S = 0.5
"""How long the delay is observed before dropping starts. Dropping is observed 4 times as long."""
_MIN_RECOVERY_S = 0.1
"""The decrease in transit time, per evaluation, that counts as catching up."""


class BacklogLimiter:
    """Selects the packets to decode, from two estimates of the video queued in the socket.

    In the first, each packet adds its processing time and subtracts its duration. That needs no
    accurate camera clock, but cannot distinguish waiting for a busy CPU from waiting for data.
    The second, `_DelayDetector`, covers that case with the packets' timestamps.
    """

    def __init__(self) -> None:
        self._is_dropping = False
        self._backlog_s = 0.0
        self._previous_timestamp_s: float | None = None
        self._idle_since_s = 0.0
        self._delay_detector = _DelayDetector()

    def admit_packet(self, timestamp_s: float | None, is_keyframe: bool, now_s: float) -> bool:
        """Register a packet read at monotonic time `now_s`, and return whether to decode it."""
        previous_s = self._previous_timestamp_s
        duration_s = 0 if timestamp_s is None or previous_s is None else timestamp_s - previous_s
        self._backlog_s = max(0, self._backlog_s - max(duration_s, now_s - self._idle_since_s))
        self._previous_timestamp_s, self._idle_since_s = timestamp_s, now_s
        is_delayed = timestamp_s is not None and self._delay_detector.detect_delay(
            now_s - timestamp_s, duration_s, now_s
        )
        is_lagging = is_delayed or self._backlog_s > MAX_BACKLOG_S
        self._is_dropping = is_lagging or (self._is_dropping and not is_keyframe)
        return not self._is_dropping

    def record_decode_time(self, start_s: float, end_s: float) -> None:
        """Add the monotonic interval in which an admitted packet was processed."""
        self._backlog_s += end_s - start_s
        self._idle_since_s = end_s


class _DelayDetector:
    """Compares each packet's transit time (arrival minus timestamp) with the minimum so far."""

    def __init__(self) -> None:
        self._min_transit_s = math.inf
        self._max_delay_s = MAX_BACKLOG_S
        self._evaluation: tuple[float, float] | None = None  # start time, initial transit time
        self._is_dropping = False

    def detect_delay(self, transit_s: float, duration_s: float, now_s: float) -> bool:
        """Return True while packets are late and decoding does not catch up.

        A transient network delay, after which decoding does catch up, drops no packet.
        """
        baseline_s = math.inf  # a backward step of the timestamps resets the minimum
        if duration_s >= 0:
            baseline_s = self._min_transit_s + _MAX_CLOCK_DRIFT * duration_s
        self._min_transit_s = min(transit_s, baseline_s)
        if transit_s - self._min_transit_s <= self._max_delay_s:
            self._evaluation, self._is_dropping = None, False
        elif self._evaluation is None:
            self._evaluation = now_s, transit_s
        elif now_s - self._evaluation[0] > (4 if self._is_dropping else 1) * _EVALUATION_INTERVAL_S:
            if transit_s > self._evaluation[1] - _MIN_RECOVERY_S:
                if self._is_dropping:  # dropping did not help either, so the camera's clock is slow
                    self._min_transit_s, self._max_delay_s = transit_s, 8 * self._max_delay_s
                self._is_dropping = not self._is_dropping
            self._evaluation = now_s, transit_s
        return self._is_dropping
