import pytest

from streamrec.capture.backlog import MAX_BACKLOG_S, BacklogLimiter


def simulate_stream(get_arrival_time, cpu_wait_s=0.0, frame_count=5000):
    """Return the latency of each decoded frame at 25 fps. Each adds an unmeasured `cpu_wait_s`."""
    limiter, now_s, latencies_s = BacklogLimiter(), 0.0, []
    for index in range(frame_count):
        now_s = max(now_s, get_arrival_time(index))
        if limiter.admit_packet(index * 0.04, index % 25 == 0, now_s):
            latencies_s.append(now_s - get_arrival_time(index))
            limiter.record_decode_time(now_s, now_s + 0.001)
            now_s += 0.001 + cpu_wait_s
    return latencies_s


def test_cpu_contention_has_bounded_latency():
    latencies_s = simulate_stream(lambda index: index * 0.04, cpu_wait_s=0.08)
    assert len(latencies_s) > 1000
    assert max(latencies_s) < 1.2


def test_transient_network_delay_drops_no_frame():
    assert len(simulate_stream(lambda index: max(index * 0.04, 7 if index > 100 else 0))) == 5000


def test_slow_camera_clock_drops_few_frames():
    assert len(simulate_stream(lambda index: index * 0.066, frame_count=20_000)) > 19_700


@pytest.mark.parametrize(("decode_s", "drops_frames"), [(0.03, False), (0.1, True)])
def test_slow_decoder_has_bounded_latency(decode_s, drops_frames):
    limiter, now_s, decoded_indices = BacklogLimiter(), 100.0, []
    for index in range(5000):
        sent_s = 100 + index * 0.04 * 1.001  # the camera's clock drifts
        now_s = max(now_s, sent_s)
        if limiter.admit_packet(index * 0.04, index % 25 == 0, now_s):
            assert now_s - sent_s < MAX_BACKLOG_S + decode_s
            assert index % 25 == 0 or decoded_indices[-1] == index - 1
            decoded_indices.append(index)
            limiter.record_decode_time(now_s, now_s + decode_s)
            now_s += decode_s
    assert 1000 < len(decoded_indices) < 2000 if drops_frames else len(decoded_indices) == 5000
