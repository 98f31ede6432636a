import time
from contextlib import closing

import av
import cv2
import pytest

from streamrec.core.clip_options import ClipOptions
from streamrec.store import clips
from tests.support import scenes
from tests.support.http_camera import STANDARD_PART_HEADER, serve_http
from tests.support.rows import query_column
from tests.support.rtsp import RtspCamera, needs_mediamtx
from tests.support.samples import HOPPER
from tests.support.waiting import wait_until

OPTIONS = ClipOptions(max_duration_s=1)


@pytest.fixture
def camera_subjects():
    """The arguments of `make_scene` for the next frames of `mjpeg_url`."""
    return []


@pytest.fixture
def mjpeg_url(recognizer, camera_subjects):
    def send_frames(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        handler.end_headers()
        while True:
            jpeg = cv2.imencode(".jpg", scenes.make_scene(*camera_subjects))[1].tobytes()
            header = STANDARD_PART_HEADER.replace(b"{size}", b"%d" % len(jpeg))
            handler.wfile.write(header + jpeg + b"\r\n")
            time.sleep(0.1)

    recognizer.enroll("Grace", HOPPER)
    with serve_http(send_frames) as url:
        yield url


def decode_images(path):
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


@needs_mediamtx
def test_rtsp_clip_has_the_pixels_of_the_camera(recognizer, tmp_path):
    recording_path = scenes.write_clip(tmp_path / "a.mp4", (1, "Grace"))
    with (
        RtspCamera(tmp_path, recording_path) as camera,
        recognizer.monitor([camera.url], clips=OPTIONS),
    ):
        wait_until(lambda: clips.select_sightings_with_clips(recognizer.store, [1]))
    images = decode_images(recognizer.find_clip(1))
    assert len(images) > 1
    assert {image.tobytes() for image in images} <= {
        image.tobytes() for image in decode_images(recording_path)
    }


def test_mjpeg_clip_starts_before_the_sighting(recognizer, mjpeg_url, camera_subjects):
    with recognizer.monitor([mjpeg_url], clips=OPTIONS) as monitor:
        wait_until(lambda: monitor.watchers[0].frame_count)
        camera_subjects.append("Grace")
        wait_until(lambda: clips.select_sightings_with_clips(recognizer.store, [1]))
    images = decode_images(recognizer.find_clip(1))
    assert images[0].std() < 3 < images[-1].std()


def test_no_clip_shows_a_person_who_is_forgotten_while_in_view(
    recognizer, mjpeg_url, camera_subjects
):
    camera_subjects.append("Grace")
    with recognizer.monitor([mjpeg_url], clips=OPTIONS) as monitor:
        wait_until(lambda: list(recognizer.sightings(name="Grace")))
        recognizer.forget("Grace")
        camera_subjects.append("Eileen")
        wait_until(lambda: list(recognizer.sightings()))
    assert monitor.watchers[0].clip_error is None
    assert list(clips.get_clip_directory(recognizer.store).glob("*")) == []


def test_unwritable_clip_directory_does_not_stop_the_log(recognizer, mjpeg_url, camera_subjects):
    clips.get_clip_directory(recognizer.store).touch()
    camera_subjects.append("Grace")
    with recognizer.monitor([mjpeg_url], clips=OPTIONS) as monitor:
        wait_until(lambda: monitor.watchers[0].clip_error)
        camera_subjects.append("Eileen")
        wait_until(lambda: len(list(recognizer.sightings())) == 2)
    assert query_column(recognizer.store, "SELECT * FROM clips") == []


def test_clips_are_off_by_default(recognizer, mjpeg_url, camera_subjects):
    camera_subjects.append("Grace")
    with closing(recognizer.events(mjpeg_url)) as events:
        next(events)
    assert not clips.get_clip_directory(recognizer.store).exists()
