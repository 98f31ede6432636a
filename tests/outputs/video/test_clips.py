import io
from types import SimpleNamespace

import av
import pytest

from streamrec.capture.container import read_metadata
from streamrec.errors import SourceError
from streamrec.outputs.video.clips import encode_clip
from tests.support.clips import make_timestamps, read_image_number, write_clip


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("first_timestamp_s", [0, 600])
def test_clip_shows_the_sighting_whatever_the_first_timestamp(tmp_path, name, first_timestamp_s):
    path = write_clip(tmp_path / name, [first_timestamp_s + t for t in make_timestamps(200)])
    clip = encode_clip(path, SimpleNamespace(id=1, start_s=4, end_s=5))
    with av.open(io.BytesIO(clip)) as file:
        numbers = [read_image_number(f.to_ndarray(format="bgr24")) for f in file.decode(video=0)]
    assert (numbers[0], numbers[-1]) == (75, 149)
    assert read_metadata(path).container_start_s == pytest.approx(first_timestamp_s, abs=0.1)


def test_clip_after_the_last_frame_raises(tmp_path):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(5))
    with pytest.raises(SourceError, match=r"cannot be decoded at 8\.0 s"):
        encode_clip(path, SimpleNamespace(id=1, start_s=9, end_s=10))
