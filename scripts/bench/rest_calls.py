"""The routes for still images: their cost over the Python API, and their throughput."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import httpx

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import get_cpu_seconds, start_server, time_command
from streamrec.recognizer import Recognizer
from tests.support.samples import HOPPER

_MAX_OVERHEAD = 1.2
_CLIENT_COUNT = 4
_DOUBLE_TAKE_HEIGHT_PX = 500
"""The height at which Double Take requests snapshots by default."""
_DEEPSTACK, _COMPREFACE = "/v1/vision/face", "/api/v1"


def measure_call_overhead(context: BenchmarkContext) -> Iterator[Measurement]:
    """Time each route over loopback, alternating with the Python call that does the same work."""
    photo, call_count = _encode_snapshot(_DOUBLE_TAKE_HEIGHT_PX), context.scale_count(30)
    with (
        streamrec.open(context.create_database()) as recognizer,
        start_server(context.create_database()) as (server, client),
    ):
        for path, file_fields, data, call_python in _list_calls(recognizer, photo):
            call_route = partial(
                _post_images, client, path, dict.fromkeys(file_fields, photo), data
            )
            call_route(), call_python()  # loads the models, and enrols the photo
            start_cpu_s = get_cpu_seconds(server)
            runs = [
                (*_time_call(call_python), _time_call(call_route)[0]) for _ in range(call_count)
            ]
            server_cpu_s = (get_cpu_seconds(server) - start_cpu_s) / call_count
            python_s, python_cpu_s, route_s = map(statistics.median, zip(*runs, strict=True))
            note = (
                f"{1000 * route_s:.0f} ms ({1000 * server_cpu_s:.0f} ms CPU), "
                f"Python {1000 * python_s:.0f} ms ({1000 * python_cpu_s:.0f} ms CPU)"
            )
            yield Measurement(f"POST {path}", route_s / python_s, "x", _MAX_OVERHEAD, note=note)


def measure_snapshot_throughput(context: BenchmarkContext) -> Iterator[Measurement]:
    """Compare four concurrent clients of `serve` with four concurrent processes of the peer."""
    photo, photo_count = _encode_snapshot(1080), context.scale_count(40) + 1
    (camera_directory := context.create_directory() / "camera").mkdir()
    for index in range(photo_count):
        (camera_directory / f"{index}.jpg").write_bytes(photo)
    peer_command = context.build_peer_command("identify", camera_directory.parent)
    with ThreadPoolExecutor(_CLIENT_COUNT) as executor:
        run_peer = partial(time_command, PYTHONUNBUFFERED="1")
        peer_runs = list(executor.map(run_peer, [peer_command] * _CLIENT_COUNT))
        # The first result of each process includes its startup.
        peer_rate = sum((photo_count - 1) / (run.wall_s - run.first_line_s) for run in peer_runs)
        with start_server(context.create_database()) as (_, client):
            post_photo = partial(_post_images, client, f"{_DEEPSTACK}/recognize", {"image": photo})

            def post_photos(count: int) -> None:
                list(executor.map(post_photo, [{}] * count))

            post_photos(_CLIENT_COUNT)
            request_count = _CLIENT_COUNT * photo_count
            rate = request_count / _time_call(partial(post_photos, request_count))[0]
    yield Measurement(
        "1080p snapshots, 4 clients, against the peer",
        rate / peer_rate,
        "x",
        target=2,
        note=f"{rate:.1f} per second, peer {peer_rate:.1f}",
        higher_is_better=True,
    )


def _list_calls(
    recognizer: Recognizer, photo: bytes
) -> list[tuple[str, list[str], dict[str, str], Callable[[], object]]]:
    """Return each route's path, file fields and other fields, and its equivalent in Python."""
    identify = partial(recognizer.identify, photo)
    locate = partial(recognizer.detect_faces, photo, embed=False)
    compare = partial(recognizer.compare_faces, photo, photo)
    enroll = partial(recognizer.enroll, "Grace", photo)
    return [
        ("/api/detect", ["photo"], {}, partial(recognizer.detect_faces, photo)),
        ("/api/compare", ["a", "b"], {}, compare),
        (_DEEPSTACK, ["image"], {}, locate),
        (f"{_DEEPSTACK}/register", ["image"], {"userid": "Grace"}, enroll),
        (f"{_DEEPSTACK}/recognize", ["image"], {}, identify),
        (f"{_DEEPSTACK}/match", ["image1", "image2"], {}, compare),
        (f"{_COMPREFACE}/detection/detect", ["file"], {}, locate),
        (f"{_COMPREFACE}/recognition/faces", ["file"], {"subject": "Grace"}, enroll),
        (f"{_COMPREFACE}/recognition/recognize", ["file"], {}, identify),
        (f"{_COMPREFACE}/verification/verify", ["source_image", "target_image"], {}, compare),
    ]


def _encode_snapshot(height_px: int) -> bytes:
    """Return a 16:9 JPEG of one person, whose face is about a seventh of the height."""
    portrait = cv2.resize(cv2.imread(str(HOPPER)), (427, 500), interpolation=cv2.INTER_AREA)
    image = cv2.copyMakeBorder(portrait, 290, 290, 746, 747, cv2.BORDER_REPLICATE)
    size = round(height_px * 16 / 9), height_px
    return cv2.imencode(".jpg", cv2.resize(image, size, interpolation=cv2.INTER_AREA))[1].tobytes()


def _post_images(
    client: httpx.Client, path: str, files: dict[str, bytes], data: dict[str, Any]
) -> None:
    client.post(path, files=files, data=data).raise_for_status()


def _time_call(function: Callable[[], object]) -> tuple[float, float]:
    """Return the wall time and the CPU time of one call, in seconds."""
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - start_s, time.process_time() - start_cpu_s
