import io

import av
import pytest

from streamrec.capture.images import read_image
from tests.support import clips, scenes
from tests.support.archive import log_recording
from tests.support.scenes import make_scene, save_image


def test_recording_supports_range_requests_until_modified(client, recognizer, tmp_path):
    path = scenes.write_clip(tmp_path / "dörr.mp4", (1, "Grace"))
    (sighting,) = recognizer.watch(path)
    url = f"/api/sightings/{sighting.id}/recording"
    response = client.get(url, headers={"Range": "bytes=100-199"})
    assert (response.status_code, response.content) == (206, path.read_bytes()[100:200])
    path.write_text("something else")
    assert "modified" in client.get(url).json()["error"]
    path.unlink()
    response = client.post(f"{url}/link")
    assert response.status_code == 404 and f"{path} has been moved" in response.json()["error"]
    assert not client.get(f"/api/sightings/{sighting.id}").json()["recorded"]


def test_clip_is_h264_and_starts_one_second_before_sighting(client, recognizer, tmp_path):
    frames = scenes.make_frames((4, None), (1, "Grace"), (4, None))
    times_s, images = [frame.time_s for frame in frames], [frame.image for frame in frames]
    path = clips.write_clip(tmp_path / "old.avi", times_s, images=images, codec="mpeg4")
    (sighting,) = recognizer.watch(path)
    response = client.get(f"/api/sightings/{sighting.id}/clip")
    with av.open(io.BytesIO(response.content)) as container:
        assert container.streams.video[0].cctx.name == "h264"
        face_times_s = [
            frame.time for frame in container.decode() if frame.to_ndarray(format="gray").std() > 9
        ]
    assert face_times_s[0] == pytest.approx(1, abs=0.4)


def test_link_reports_first_timestamp(client, recognizer, tmp_path):
    frames = scenes.make_frames((1, "Grace"))
    times_s, images = [100 + frame.time_s for frame in frames], [frame.image for frame in frames]
    (sighting,) = recognizer.watch(clips.write_clip(tmp_path / "part.mkv", times_s, images=images))
    link = client.post(f"/api/sightings/{sighting.id}/recording/link").json()
    assert (sighting.start_s, link["first_timestamp_s"]) == pytest.approx((0, 100), abs=0.5)


def test_a_logged_photo_is_served_as_jpeg_and_has_no_clip(client, store, tmp_path):
    path = save_image(tmp_path / "a.png", make_scene())
    (sighting,) = log_recording(store, path, (None, 0, 0))
    assert client.post(f"/api/sightings/{sighting.id}/recording/link").json()["is_photo"]
    response = client.get(f"/api/sightings/{sighting.id}/recording")
    assert response.headers["content-type"] == "image/jpeg"
    assert read_image(response.content).shape == (240, 480, 3)
    assert client.get(f"/api/sightings/{sighting.id}/clip").status_code == 404
