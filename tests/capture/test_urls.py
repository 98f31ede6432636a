import random
import string
import uuid

import pytest

from streamrec.capture.urls import get_url_origin, is_url, redact_url
from streamrec.core.secret_masking import mask_label_secrets
from streamrec.errors import UsageError


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("rtsp://admin:secret@cam:554/main", "rtsp://cam:554/main"),
        ("rtsp://admin:se@cret@cam/main", "rtsp://cam/main"),
        ("rtsp://admin:se%2Fcret@[::1]:554", "rtsp://[::1]:554"),
        ("http://cam/video.cgi?user=admin&pwd=se@cret", "http://cam/video.cgi"),
        ("https://cam/live?secret#secret", "https://cam/live"),
        (
            "rtsp://a:secret@nvr/cam?channel=2&sig=secret&subtype=0",
            "rtsp://nvr/cam?channel=2&subtype=0",
        ),
        (
            "rtsp://nvr/user=a_password=se_cret_channel=2",
            "rtsp://nvr/user=a_password=***_channel=2",
        ),
        ("rtsp://nvr/user=a&password=secret", "rtsp://nvr/user=a&password=***"),
        ("rtsp://a:hunter22@nvr/a/hunter22/1", "rtsp://nvr/a/***/1"),
    ],
)
def test_redacted_url_keeps_channel_and_omits_secrets(url, label):
    assert is_url(url)
    assert redact_url(url) == label


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:secret/1@cam/main",
        "rtsp://admin:12/secret@cam/main",
        "rtsp://admin:12#secret@cam/main",
        "rtsp://admin:12?secret@cam/main",
        "rtsp://admin:secret",
        "rtsp://admin:[secret@cam/",
        "rtsp:/admin:secret@cam/main",
        "admin:secret@cam/main",
        " rtsp://admin:secret@cam/main",
        "ftp://admin:secret@cam/main",
    ],
)
def test_malformed_url_is_rejected_without_being_quoted(url):
    assert is_url(url)
    with pytest.raises(UsageError, match="URL must") as error:
        redact_url(url)
    assert "secret" not in str(error.value)
    assert error.value.__context__ is None


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://admin:se@cret@cam:554/secret?channel=2", "rtsp://cam:554"),
        ("https://[::1]/secret#secret", "https://[::1]"),
    ],
)
def test_origin_omits_credentials_path_and_query(url, expected):
    assert get_url_origin(url) == expected


ORDINARY_PATHS = """
Streaming/Channels/101 ISAPI/Streaming/channels/101/picture h264Preview_01_main live/ch00_0
cam/realmonitor?channel=1&subtype=0 axis-media/media.amp axis-cgi/mjpg/video.cgi videoMain
MediaInput/h264/stream_1 h264ESVideoTest conferenceroom warehouse-loading-dock-north av0_0
cgi-bin/CGIProxy.fcgi user=a_password=***_channel=2_stream=0.sdp?stream=1 nphMotionJpeg
api/stream.mjpeg?src=garage_left hls/lobby/index.m3u8 lobby_1920x1080.mp4 20270106_093000.mp4
recordings/2027-01-06_09-30-00.ts K%C3%BCche_hinten Eingangsbereich Building12Floor3Cam4
onvif/profile1/media.smp zm/cgi-bin/nph-zms?monitor=1 bcs/channel0_main.bcs secretary
"""


@pytest.mark.parametrize("port", [554, 7441])
def test_ordinary_paths_keep_their_labels(port):
    labels = [f"rtsp://nvr:{port}/{path}" for path in ORDINARY_PATHS.split()]
    assert list(map(redact_url, labels)) == labels


@pytest.mark.parametrize(
    "template",
    [
        "rtsps://nvr:7441/{base62}?enableSrtp",
        "rtsp://nvr/live/{base62}{base62}/main",
        "https://nvr/hls/{uuid}/index.m3u8",
        "https://nvr/{hex}.m3u8",
        "http://nvr/video;session={hex}",
        "http://nvr/api/stream.mjpeg?src={hex}",
    ],
)
def test_tokens_are_masked_and_remain_distinct(template):
    generator, labels = random.Random(0), set()
    for _ in range(300):
        tokens = {
            "base62": "".join(generator.choices(string.ascii_letters + string.digits, k=16)),
            "hex": generator.randbytes(16).hex(),
            "uuid": str(uuid.UUID(bytes=generator.randbytes(16))),
        }
        url = template.format(**tokens)
        label = redact_url(url)
        assert not any(token[:8] in label for token in tokens.values())
        assert redact_url(label) == label
        assert mask_label_secrets(url.removesuffix("?enableSrtp")) == label  # a stored label
        labels.add(label)
    assert len(labels) == 300


def test_label_that_is_not_a_url_is_not_masked():
    assert mask_label_secrets("clips/x7Kq2Zp9Rw4Tb8Ym.mp4") == "clips/x7Kq2Zp9Rw4Tb8Ym.mp4"
