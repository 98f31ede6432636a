import logging
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from streamrec import Camera, Failure
from streamrec.store.log import list_sources
from streamrec.values import Frame
from tests.support.clips import make_timestamps, write_clip
from tests.support.http_camera import (
    make_mjpeg_responder,
    open_with_watchdog,
    serve_http,
    write_certificate,
)
from tests.support.rtsp import PASSWORD, RtspCamera, find_free_port, needs_mediamtx

TOKEN = "x7Kq2Zp9Rw4Tb8Ym"


@pytest.fixture
def clip_path(tmp_path):
    return write_clip(tmp_path / "a.mp4", make_timestamps(50), options={"bf": "0", "g": "5"})


@pytest.fixture
def certificate(tmp_path):
    return write_certificate(tmp_path / "camera.pem")


@pytest.fixture
def proxy_requests(monkeypatch):
    """Point every proxy variable at a loopback server, and return the requests that it gets."""
    requests = []
    with serve_http(lambda request: requests.append(request.requestline)) as url:
        for name in ("http_proxy", "https_proxy", "all_proxy", "rtsp_proxy", "no_proxy"):
            for variable in (name, name.upper()):
                value = "" if name == "no_proxy" else f"http://127.0.0.1:{urlsplit(url).port}"
                monkeypatch.setenv(variable, value)
        yield requests


def read_first_item(url, **options):
    with open_with_watchdog(url, **options) as video:
        return next(iter(video))


def assert_only_pinned_certificate_is_trusted(url, certificate):
    setting = f'certificate_sha256 = "{certificate.sha256}"'
    assert setting in read_first_item(url).reason
    assert "is not the one" in read_first_item(url, certificate_sha256="0" * 64).reason
    assert isinstance(read_first_item(url, certificate_sha256=certificate.sha256), Frame)


def test_http_camera_bypasses_proxy(proxy_requests):
    with serve_http(make_mjpeg_responder(250, 0.01)) as url:
        assert isinstance(read_first_item(url), Frame)
    assert proxy_requests == []


def test_https_camera_gets_a_request_only_with_its_pinned_certificate(certificate, proxy_requests):
    paths, send_frames = [], make_mjpeg_responder(250, 0.01)

    def send_response(request):
        paths.append(request.path)
        send_frames(request)

    with serve_http(send_response, certificate) as url:
        assert_only_pinned_certificate_is_trusted(url, certificate)
    assert (len(paths), proxy_requests) == (1, [])


def test_trusted_certificate_must_name_the_host(tmp_path, monkeypatch):
    certificate = write_certificate(tmp_path / "a.pem", expiry_year=2200, host="localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.path))
    with serve_http(make_mjpeg_responder(250, 0.01), certificate) as url:
        assert isinstance(read_first_item(url.replace("127.0.0.1", "localhost")), Frame)
        assert "mismatch" in read_first_item(url).reason


@needs_mediamtx
def test_rtsps_rtmps_and_hls_with_tls(tmp_path, clip_path, certificate, proxy_requests, capfd):
    addresses = {name: f"127.0.0.1:{find_free_port()}" for name in ("rtsps", "rtmps", "hls")}
    settings = {
        "rtspEncryption": "optional",
        "rtmp": True,
        "rtmpEncryption": "strict",
        "hls": True,
        "hlsEncryption": True,
        "hlsAlwaysRemux": True,
        "hlsSegmentDuration": "200ms",
        "hlsVariant": "fmp4",
    }
    for name, address in addresses.items():
        settings[f"{name}Address"] = address
    for name in ("rtsp", "rtmp", "hls"):
        settings[f"{name}ServerKey"] = settings[f"{name}ServerCert"] = str(certificate.path)
    with RtspCamera(tmp_path, clip_path, server_settings=settings):
        for url in (
            f"rtsps://viewer:{PASSWORD}@{addresses['rtsps']}/door",
            f"rtmps://{addresses['rtmps']}/door?user=viewer&pass={PASSWORD}",
            f"https://viewer:{PASSWORD}@{addresses['hls']}/door/index.m3u8",
        ):
            assert_only_pinned_certificate_is_trusted(url, certificate)
    assert proxy_requests == []
    assert capfd.readouterr() == ("", "")


@needs_mediamtx
def test_rtsp_falls_back_to_udp(tmp_path, clip_path):
    rtp_port = find_free_port() & ~1
    settings = {
        "rtspTransports": ["udp"],
        "rtpAddress": f"127.0.0.1:{rtp_port}",
        "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
    }
    with RtspCamera(tmp_path, clip_path, server_settings=settings) as camera:
        assert read_first_item(camera.url, rotate=90).image.shape == (128, 96, 3)


def test_path_token_is_absent_from_events_logs_and_database(recognizer, database_path, caplog):
    caplog.set_level(logging.DEBUG)
    port = find_free_port()
    urls = [f"rtsps://127.0.0.1:{port}/{token}?enableSrtp" for token in (TOKEN, TOKEN.swapcase())]
    with recognizer.monitor(list(map(Camera, urls))) as monitor:
        events = iter(monitor)
        outages = [next(events), next(events)]
    assert len({outage.source for outage in outages}) == 2
    assert len({outage.source for outage in recognizer.outages(source=urls[0])}) == 1
    stored = b"".join(map(Path.read_bytes, database_path.parent.glob(f"{database_path.name}*")))
    assert TOKEN.lower() not in f"{outages}{caplog.text}{stored!r}".lower()


def test_unexpected_error_in_one_source_does_not_stop_another(recognizer, clip_path):
    def iter_faulty_frames():
        yield from ()
        raise RuntimeError(PASSWORD)

    with recognizer.monitor([Camera(iter_faulty_frames()), Camera(clip_path)]) as monitor:
        (failure,) = (event for event in monitor if isinstance(event, Failure))
    assert PASSWORD not in str(failure.error)
    assert monitor.watchers[1].ended and not monitor.watchers[1].interrupted


def test_accented_label_in_ascii_locale(tmp_path, clip_path, database_path, store):
    cameras_path, clip_path = tmp_path / "cameras.toml", clip_path.rename(tmp_path / "é.mp4")
    cameras_path.write_text(f'[[camera]]\nsource = "{clip_path.name}"\nlabel = "Tür"', "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    for arguments in (["watch", "--cameras", cameras_path], ["log", "--source", "Tür"]):
        command = [sys.executable, "-m", "streamrec", *arguments, "--db", database_path]
        result = subprocess.run(command, env=environment, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr
    assert list_sources(store) == ["Tür"]
