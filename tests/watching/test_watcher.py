import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import av
import pytest

import streamrec
from streamrec import Box, Camera, Event, Failure, Outage
from streamrec.capture.prefetcher import FramePrefetcher
from streamrec.capture.video import Video
from streamrec.errors import StoreError
from streamrec.store import maintenance
from streamrec.values import Lost
from streamrec.watching import recorder
from tests.support.rows import query_column, read_database_bytes
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import FPS, make_frames, write_clip
from tests.support.waiting import wait_until

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


def inject_actions(video, **actions):
    """Run each action, keyed s<second>, before yielding that second's first frame."""
    for frame in video:
        if action := actions.pop(f"s{frame.index // FPS}", None):
            action()
        yield frame


@pytest.fixture
def second_recognizer(database_path, monkeypatch):
    """A second client of the database, whose changes are polled at every frame."""
    monkeypatch.setattr(recorder, "GALLERY_REFRESH_INTERVAL_S", 0)
    with streamrec.open(database_path) as opened:
        yield opened


def test_enrolment_and_rename_apply_to_open_sighting(recognizer, second_recognizer):
    video = inject_actions(
        make_frames((4, "Grace")),
        s1=lambda: second_recognizer.enroll("Grace", HOPPER),
        s3=lambda: second_recognizer.rename("Grace", "Amazing Grace"),
    )
    events = [(event.kind, event.sighting.name) for event in recognizer.events(video)]
    assert events[:2] == [("arrived", None), ("named", "Grace")]
    assert events[-1] == ("left", "Amazing Grace")
    assert len(list(recognizer.sightings())) == 1


@pytest.mark.parametrize("refresh_s", [0, 1000])
def test_person_forgotten_while_in_view_leaves_no_data(
    recognizer, second_recognizer, database_path, monkeypatch, refresh_s
):
    monkeypatch.setattr(recorder, "GALLERY_REFRESH_INTERVAL_S", refresh_s)
    recognizer.enroll("Zenobia", HOPPER)
    video = inject_actions(
        make_frames((4, "Grace")), s2=lambda: second_recognizer.forget("Zenobia")
    )
    assert list(recognizer.watch(video)) == []
    assert query_column(recognizer.store, "SELECT count(*) FROM shots") == [0]
    assert b"Zenobia" not in read_database_bytes(database_path)


def test_faces_in_ignored_region_are_not_logged(recognizer):
    camera = Camera(make_frames((2, "Grace", "Eileen")), "hall", ignore=[Box(0, 0, 240, 240)])
    (sighting,) = recognizer.watch(camera)
    assert sighting.source == "hall" and sighting.box.x > 240


def test_stranger_faces_expire_during_watch(recognizer, monkeypatch):
    monkeypatch.setattr(maintenance, "MAINTENANCE_INTERVAL_S", 0.01)
    recognizer.prune(stranger_days=0)
    for _ in recognizer.watch(make_frames((1, "Grace"), (5,))):
        wait_until(lambda: not query_column(recognizer.store, "SELECT id FROM shots"))
    assert len(list(recognizer.sightings())) == 1


def test_person_forgotten_and_enrolled_again_while_in_view_is_logged(recognizer, second_recognizer):
    recognizer.enroll("Grace", HOPPER)
    video = inject_actions(
        make_frames((7, "Grace")),
        s2=lambda: second_recognizer.forget("Grace"),
        s4=lambda: second_recognizer.enroll("Grace", HOPPER),
    )
    events = list(recognizer.events(video))
    (sighting,) = recognizer.sightings()
    kinds = [event.kind for event in events if event.sighting.id == sighting.id]
    assert (kinds, sighting.name) == (["arrived", "named", "left"], "Grace")
    assert 2 <= sighting.start_s <= 5 < sighting.end_s


def test_growing_transport_stream_is_logged_once(recognizer, tmp_path):
    clip_path, path = (
        write_clip(tmp_path / "a.mp4", (3, "Grace"), (4,), (3, "Eileen")),
        tmp_path / "a.ts",
    )
    with av.open(clip_path) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                output.mux(packet)
    content = path.read_bytes()
    for size_bytes, expected_count in ((len(content) // 188 // 3 * 188, 1), (len(content), 2)):
        path.write_bytes(content[:size_bytes])
        with recognizer.monitor([path]) as monitor:
            list(monitor)
        assert len(list(recognizer.sightings())) == expected_count


def install_live_source(monkeypatch, items):
    monkeypatch.setattr(
        Camera, "open_video", lambda *_: Video("door", FramePrefetcher(live=True), items)
    )


def test_backward_clock_step_keeps_the_duration(recognizer, monkeypatch):
    frames = [
        replace(frame, captured_at=NOON + timedelta(0, frame.time_s - 3600 * (frame.time_s > 1)))
        for frame in make_frames((3, "Grace"))
    ]
    install_live_source(monkeypatch, frames)
    (sighting,) = recognizer.watch(0)
    assert (sighting.ended_at - sighting.started_at).total_seconds() == pytest.approx(3, abs=0.5)


def test_live_frames_are_processed_while_another_program_holds_the_write_lock(
    recognizer, database_path, monkeypatch
):
    with closing(sqlite3.connect(database_path, isolation_level=None)) as connection:
        # The frame source releases the lock, so a watcher that waited for it would never end.
        frames = inject_actions(
            make_frames(*[(1, "Grace"), (4,)] * 2),
            s0=lambda: connection.execute("BEGIN IMMEDIATE"),
            s9=connection.rollback,
        )
        install_live_source(monkeypatch, frames)
        assert [event.kind for event in recognizer.events(0)] == ["arrived", "left"] * 2


def test_unexpected_exception_fails_one_source_which_can_be_retried(recognizer):
    class FailsOnce:
        attempt_count = 0

        def __iter__(self):
            self.attempt_count += 1
            yield from make_frames((1, "Grace"))
            if self.attempt_count == 1:
                raise ZeroDivisionError("rtsp://user:secret@camera")

    sources = [Camera(FailsOnce(), "faulty"), Camera(make_frames((3, "Eileen")), "intact")]
    with recognizer.monitor(sources) as monitor:
        events = list(monitor)
        monitor.retry_source(0)
        events += monitor
    (failure,) = (item for item in events if isinstance(item, Failure))
    assert str(failure.error) == "faulty failed with ZeroDivisionError."
    left = [item.sighting for item in events if isinstance(item, Event) and item.kind == "left"]
    assert sorted((item.source, round(item.end_s)) for item in left) == [
        ("faulty", 1),
        ("faulty", 1),
        ("intact", 3),
    ]


def test_connection_loss_and_frame_gap_split_sightings_and_are_stored_as_outages(
    recognizer, monkeypatch
):
    def make_live_frames(start_s, wall_clock_s):
        return [
            replace(
                frame,
                time_s=start_s + frame.time_s,
                captured_at=NOON + timedelta(0, wall_clock_s + frame.time_s),
            )
            for frame in make_frames((1, "Grace"))
        ]

    lost = Lost(NOON + timedelta(seconds=1), "no answer")
    items = [*make_live_frames(0, 0), lost, *make_live_frames(10, 10), *make_live_frames(11, 600)]
    install_live_source(monkeypatch, items)
    with recognizer.monitor([0]) as monitor:
        events = list(monitor)
    assert [item.ended_at is None for item in events if isinstance(item, Outage)] == [
        True,
        False,
    ] * 2
    starts_s = [(item.started_at - NOON).total_seconds() for item in recognizer.sightings()]
    assert starts_s == pytest.approx([0, 10, 600], abs=0.5)
    assert [item.reason for item in recognizer.outages()] == [
        "no answer",
        "the computer was asleep or busy",
        "not being watched",
    ]


def test_failing_source_does_not_stop_other_sources(recognizer, tmp_path):
    recognizer.enroll("Eileen", COLLINS)
    thread_count = threading.active_count()
    sources = [
        tmp_path / "missing.mp4",
        *(Camera(make_frames((2, "Eileen")), label) for label in "ab"),
    ]
    with recognizer.monitor(sources) as monitor:
        events = list(monitor)
    (failure,) = (item for item in events if isinstance(item, Failure))
    assert "missing.mp4 does not exist" in str(failure.error)
    left = [item.sighting for item in events if isinstance(item, Event) and item.kind == "left"]
    assert sorted((item.source, item.name) for item in left) == [("a", "Eileen"), ("b", "Eileen")]
    assert monitor.watchers[1].view.faces[0][1].name == "Eileen"
    assert threading.active_count() <= thread_count


def test_full_disk_stops_monitor_and_leaves_database_intact(recognizer):
    with recognizer.store.read_transaction() as connection:  # the watcher reuses it
        connection.execute("PRAGMA max_page_count = 1")
    with (
        pytest.raises(StoreError, match="disk is full"),
        recognizer.monitor([make_frames((2, "Grace"))]) as monitor,
    ):
        list(monitor)
    assert recognizer.store.check_integrity() == []
