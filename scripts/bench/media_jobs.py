"""The operations on photos and recordings."""

import time
from collections.abc import Iterator
from pathlib import Path

import httpx

import streamrec
from scripts.bench.context import BUILT_IN_OPTIONS, BenchmarkContext
from scripts.bench.jobs import Operation, Scenario, measure_scenario
from scripts.bench.measurements import Measurement
from scripts.bench.processes import build_cli_command, time_command
from scripts.bench.synthetic import HD, write_crowd_clip, write_portraits
from streamrec.outputs.alerts import AlertPlan, Alerts
from tests.support.receivers import WebhookServer


def measure_photo_jobs(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_scenario(photo_count: int) -> Scenario:
        roster = context.create_roster(photo_count)
        paths = sorted(roster.glob("*/*"))
        people = {directory.name: directory for directory in sorted(roster.iterdir())}
        streamrec.open(database_path := context.create_directory() / "empty.db").close()

        def post_photos(client: httpx.Client, url: str, **fields: object) -> None:
            for path in paths:
                data = {"name": path.parent.name} | fields if url == "/api/people" else fields
                client.post(url, data=data, files={"photo": path.read_bytes()})

        return database_path, [
            Operation(
                "enroll",
                ["enroll", "--folder", roster, "--face", "center"],
                lambda recognizer: list(recognizer.enroll_all(people, face="center")),
                lambda client: post_photos(client, "/api/people", face="center"),
            ),
            Operation(
                "identify --top",
                ["identify", roster, "--top", 5, "--json"],
                lambda recognizer: list(recognizer.identify_all(paths, top=5)),
                lambda client: post_photos(client, "/api/identify", top=5),
            ),
            Operation("batch", ["batch", roster, "--workers", 1]),
            Operation("change of models", ["identify", paths[0], *BUILT_IN_OPTIONS]),
        ]

    return measure_scenario(context, create_scenario, 8, "photos")


def measure_comparison_jobs(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_scenario(megapixels: int) -> Scenario:
        side_px = round(1000 * megapixels**0.5)
        a, b = write_portraits(context.create_directory(), 2, side_px).glob("*/*")
        return context.create_database(), [
            Operation(
                "compare",
                ["compare", a, b],
                lambda recognizer: recognizer.compare_faces(a, b),
                lambda client: client.post(
                    "/api/compare", files={"a": a.read_bytes(), "b": b.read_bytes()}
                ),
            ),
            Operation(
                "detect",
                ["detect", a, "--json"],
                lambda recognizer: recognizer.detect_faces(a),
                lambda client: client.post("/api/detect", files={"photo": a.read_bytes()}),
            ),
        ]

    return measure_scenario(context, create_scenario, 1, "MP")


def measure_recording_jobs(context: BenchmarkContext) -> Iterator[Measurement]:
    clip = write_crowd_clip(context.create_directory() / "crowd.mp4", 2)
    camera_clip = context.get_camera_clip(HD, 1)

    def create_output_path(name: str) -> Path:
        return context.create_directory() / name

    def create_scenario(duration_s: int) -> Scenario:
        path = clip.write_looped(duration_s, context.create_directory()).path
        database_path = context.create_database()
        time_command(build_cli_command("watch", path, "--db", database_path))
        camera_path = camera_clip.write_looped(duration_s, context.create_directory()).path

        def watch_with_alerts(recognizer: streamrec.Recognizer) -> None:
            plan = AlertPlan(webhooks=(webhook.url,), picture="frame")
            with Alerts(recognizer.store, plan, report=print) as alerts:
                for event in recognizer.events(camera_path):
                    alerts.take(event)

        return database_path, [
            Operation(
                "subtitles",
                ["log", "--subtitles", create_output_path("names.srt")],
                lambda recognizer: recognizer.write_subtitles(
                    recognizer.sightings(), create_output_path("names.srt")
                ),
                lambda client: client.get("/api/sightings.srt"),
            ),
            Operation(
                "clips",
                ["log", "--clips", create_output_path("clips"), "--margin", 0.5],
                lambda recognizer: recognizer.export_clips(
                    recognizer.sightings(), create_output_path("clips"), margin_s=0.5
                ),
                lambda client: client.get("/api/clips.zip", params={"margin_s": 0.5}),
            ),
            Operation(
                "watch with alerts",
                ["watch", camera_path, "--webhook", webhook.url, "--alert-picture", "frame"],
                watch_with_alerts,
            ),
            Operation(
                "redact",
                ["redact", path, "--output", create_output_path("copy.mp4")],
                lambda recognizer: recognizer.redact_file(path, create_output_path("copy.mp4")),
                lambda client: _request_redaction(client, path),
                max_wall_s=2 * duration_s,
            ),
        ]

    webhook = WebhookServer().start_server()
    try:
        yield from measure_scenario(context, create_scenario, 2, "s")
    finally:
        webhook.stop_server()
    if not webhook.alerts:
        raise RuntimeError("the webhook received no alert")


def _request_redaction(client: httpx.Client, path: Path) -> None:
    job = client.post("/api/redactions", files={"file": (path.name, path.read_bytes())}).json()
    while job["state"] == "running":
        time.sleep(0.2)
        job = client.get(f"/api/redactions/{job['id']}").json()
    if job["state"] != "done":
        raise RuntimeError(f"the redaction of {path} failed: {job['error']}")
