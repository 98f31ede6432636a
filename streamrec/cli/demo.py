"""The `demo` command: enrolment and recognition on generated clips."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import streamrec
from streamrec.capture.cameras import Camera
from streamrec.cli.monitoring import EventPrinter, run_service
from streamrec.cli.options import DEFAULT_SETTINGS, JsonOption, SettingsOptions, ShowOption
from streamrec.cli.printing import print_message
from streamrec.service import Configuration, Service


def run_demo(
    show: ShowOption = False,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Try the workflow with no camera, files or network.

    A public-domain portrait moves along a generated corridor: unknown at first, then enrolled,
    then identified at a distance. The demo uses a temporary database and downloads nothing.

    \b
    Example:
      streamrec demo --show
    """
    from streamrec.cli.frame_outputs import FrameOutputs
    from streamrec.diagnostics.demo import (
        FAR_FACE_WIDTHS_PX,
        NEAR_FACE_WIDTHS_PX,
        SAMPLE_NAME,
        write_walk_video,
    )

    print_message(
        f"The clips are generated from one public-domain portrait of {SAMPLE_NAME}, "
        "in a temporary directory."
    )
    with (
        TemporaryDirectory(prefix="streamrec-demo-") as directory,
        streamrec.open(
            Path(directory, "faces.db"), **vars(replace(settings, offline=True))
        ) as recognizer,
    ):

        def watch_generated_clip(clip_path: Path, face_widths_px: tuple[int, int]) -> None:
            write_walk_video(clip_path, face_widths_px)
            cameras = [Camera(clip_path, label=clip_path.name)]
            with FrameOutputs(cameras, show, output_path=None) as outputs:
                service = Service(recognizer, Configuration(cameras), on_view=outputs.on_view)
                if not run_service(service, outputs, EventPrinter(as_json).print_event):
                    raise typer.Exit(1)

        near_clip_path = Path(directory, "near.mp4")
        print_message("1. She walks up to the camera. Nobody is enrolled yet:")
        watch_generated_clip(near_clip_path, NEAR_FACE_WIDTHS_PX)
        added_count = recognizer.enroll(SAMPLE_NAME, near_clip_path).added
        print_message(f"2. She is enrolled from that clip, with its {added_count} best faces.")
        start_px, end_px = FAR_FACE_WIDTHS_PX
        print_message(f"3. She passes far away, her face {start_px} to {end_px} px wide:")
        watch_generated_clip(Path(directory, "far.mp4"), FAR_FACE_WIDTHS_PX)
    print_message(
        "Now with your own camera: `streamrec enroll NAME 0`, then `streamrec watch --show`."
    )
