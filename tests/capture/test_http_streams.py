import hashlib
import itertools
import queue
import re
import time
from base64 import b64encode
from urllib.parse import urlsplit

import cv2
import pytest
from cryptography.hazmat.primitives import ciphers, padding

from streamrec.capture import packets
from streamrec.values import Frame, Lost
from tests.support.clips import make_numbered_image, make_timestamps, read_image_number, write_clip
from tests.support.http_camera import (
    encode_numbered_jpeg,
    make_mjpeg_responder,
    open_with_watchdog,
    read_next_item,
    send_content,
    serve_http,
)
from tests.support.rtsp import PASSWORD

MULTIPART = b"multipart/x-mixed-replace; boundary=next"


@pytest.fixture
def transport_stream(tmp_path):
    return write_clip(tmp_path / "a.ts", make_timestamps(10)).read_bytes()


def assert_plays_once(send_response, frame_count=10):
    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        items = list(itertools.islice(video, frame_count + 1))
    assert [item for item in items if isinstance(item, Lost)] == []
    assert read_image_number(items[-1].image) == items[-1].index == frame_count - 1


@pytest.mark.parametrize(
    ("content_type", "part_header"),
    [
        (MULTIPART, b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {size}\r\n\r\n"),
        (MULTIPART, b"--other\nContent-type:image/jpg\nX-Timestamp: 1\n\n"),
        (MULTIPART, b"next\r\nContent-Length: 1\r\nno colon\r\n\r\n"),
        (b"text/html", b"\r\n--next\r\n\r\n"),
        (b"video/x-motion-jpeg", b""),
        (b"image/jpeg", b""),
    ],
)
def test_mjpeg_frame_is_delivered_before_the_next_is_sent(content_type, part_header):
    permits = queue.SimpleQueue()

    def encode_image(number):
        if number:
            permits.get(timeout=10)
        return encode_numbered_jpeg(number)

    send_response = make_mjpeg_responder(3, 0, None, encode_image, part_header, content_type)
    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        for number in range(3):
            assert read_image_number(next(iter(video)).image) == number
            permits.put(None)
        assert next(iter(video)).reason == "the stream ended"
        for _ in range(10):
            permits.put(None)


@pytest.mark.parametrize(
    ("suffix", "headers"),
    [
        (".jpg", "Content-Type: image/jpeg\r\nContent-Length: {size}\r\n"),
        (".jpg", "Content-Type: application/octet-stream\r\n"),
        (".png", "Content-Length: {size}\r\n"),
    ],
)
def test_snapshot_url_is_polled(suffix, headers):
    numbers = itertools.count()

    def send_response(request):
        image = cv2.imencode(suffix, make_numbered_image(next(numbers)))[1].tobytes()
        header = f"HTTP/1.0 200 OK\r\n{headers.format(size=len(image))}\r\n"
        request.wfile.write(header.encode() + image)

    with (
        serve_http(send_response) as url,
        open_with_watchdog(url, poll_interval_s=0.02, aspect_ratio="2:1") as video,
    ):
        frames = list(itertools.islice(video, 4))
    assert [read_image_number(frame.image) for frame in frames] == [f.index for f in frames]
    assert frames[0].image.shape == (96, 192, 3)


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_credentials_answer_a_challenge(scheme):
    def compute_md5(*parts):
        return hashlib.md5(":".join(parts).encode(), usedforsecurity=False).hexdigest()

    def is_authorized(request):
        header = request.headers.get("Authorization", "")
        if scheme == "Basic":
            return header == "Basic " + b64encode(f"me:{PASSWORD}".encode()).decode()
        secret, target = compute_md5("me", "cam", PASSWORD), compute_md5("GET", request.path)
        return f'response="{compute_md5(secret, "1", target)}"' in header

    def send_response(request):
        if is_authorized(request):
            send_content(request, encode_numbered_jpeg(0))
        else:
            challenge = f'WWW-Authenticate: {scheme} realm="cam", nonce="1"'
            send_content(request, b"", challenge, status=401)

    with serve_http(send_response) as url:
        with open_with_watchdog(url) as video:
            assert isinstance(next(iter(video)), Frame)
        with open_with_watchdog(url.replace(PASSWORD, "guess", 1)) as video:
            assert "password was refused" in next(iter(video)).reason


def test_credentials_do_not_follow_a_redirect_to_another_server():
    authorizations = []

    def send_challenge(request):
        authorizations.append(request.headers.get("Authorization"))
        send_content(request, b"", 'WWW-Authenticate: Basic realm="cam"', status=401)

    with serve_http(send_challenge) as other_url:
        location = f"Location: http://127.0.0.1:{urlsplit(other_url).port}/"
        with (
            serve_http(lambda request: send_content(request, b"", location, status=302)) as url,
            open_with_watchdog(url) as video,
        ):
            assert "password was refused" in next(iter(video)).reason
    assert set(authorizations) == {None}


@pytest.mark.parametrize(
    "template",
    [
        b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nX-Size: %d\r\n\r\n%s",
    ],
)
def test_finished_transport_stream_plays_once(transport_stream, template):
    response = template % (len(transport_stream), transport_stream)
    assert_plays_once(lambda request: request.wfile.write(response))


def test_finished_mjpeg_file_plays_once():
    content = b"".join(map(encode_numbered_jpeg, range(10)))
    assert_plays_once(lambda request: send_content(request, content))


def test_mp4_with_trailing_index_is_read_with_range_requests(tmp_path):
    content = write_clip(tmp_path / "a.mp4", make_timestamps(10)).read_bytes()
    index_start, padding_size = content.rindex(b"moov") - 4, 200_000
    free_box = padding_size.to_bytes(4) + b"free" + bytes(padding_size - 8)
    content = content[:index_start] + free_box + content[index_start:]

    def send_response(request):
        start = int(re.search(r"\d+", request.headers["Range"])[0])
        send_content(request, content[start:], status=206)

    assert_plays_once(send_response)


def test_live_transport_stream_that_ends_is_an_outage(tmp_path):
    contents = itertools.cycle(
        write_clip(tmp_path / "a.ts", make_timestamps(count)[-10:]).read_bytes()
        for count in (10, 500)
    )
    with (
        serve_http(lambda r: r.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + next(contents))) as url,
        open_with_watchdog(url) as video,
    ):
        assert read_next_item(Lost, video).reason == "the stream ended"


def test_transport_stream_with_only_padding_times_out(transport_stream, monkeypatch):
    monkeypatch.setattr(packets, "FRAME_TIMEOUT_S", 0.3)

    def send_response(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + transport_stream)
        while True:
            request.wfile.write(b"\x47\x1f\xff\x10" + bytes(184))
            time.sleep(0.01)

    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        assert read_next_item(Lost, video).reason == "the server sends no video"


def test_interrupted_download_is_an_outage(transport_stream, capfd):
    header = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % (2 * len(transport_stream))
    with (
        serve_http(lambda request: request.wfile.write(header + transport_stream)) as url,
        open_with_watchdog(url) as video,
    ):
        assert read_next_item(Lost, video).reason == "the connection was interrupted"
    assert capfd.readouterr() == ("", "")


def make_hls_responder(entries, files):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entries}\n#EXT-X-ENDLIST\n".encode()

    def send_response(request):
        content = (files | {"/live": playlist}).get(urlsplit(request.path).path)
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"]).groups()
        body = (content or b"")[int(first) : int(last) + 1 if last else None]
        send_content(request, body, "Content-Type: text/plain", status=206 if content else 404)

    return send_response


@pytest.mark.parametrize("kind", ["plain", "byte range", "encrypted"])
def test_hls_without_suffixes_plays_once(transport_stream, kind):
    key, tag, segment = bytes(range(16)), "", transport_stream
    if kind == "byte range":
        tag, segment = f"#EXT-X-BYTERANGE:{len(segment)}@1000\n", bytes(1000) + 2 * segment
    if kind == "encrypted":
        tag = '#EXT-X-KEY:METHOD=AES-128,URI="key"\n'
        padder = padding.PKCS7(128).padder()
        cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(bytes(16)))
        segment = cipher.encryptor().update(padder.update(segment) + padder.finalize())
    files = {"/segment": segment, "/key": key}
    assert_plays_once(make_hls_responder(f"#EXTINF:0.4,\n{tag}segment", files))


def test_hls_cannot_read_a_local_file(tmp_path, capfd):
    path = write_clip(tmp_path / "a.ts", make_timestamps(10))
    with (
        serve_http(make_hls_responder(f"#EXTINF:0.4,\nfile://{path}", {})) as url,
        open_with_watchdog(url) as video,
    ):
        assert "not HTTP or HTTPS" in next(iter(video)).reason
    assert capfd.readouterr() == ("", "")
