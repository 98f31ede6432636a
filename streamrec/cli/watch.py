"""The `watch` command: recognition and logging until the sources end or a signal arrives."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.alerts import DEFAULT_ALERT_PLAN, AlertOptions
from streamrec.cli.configuration import NO_FILE, ClipFlags, FileOptions, Overrides
from streamrec.cli.monitoring import EventPrinter, run_service
from streamrec.cli.option_groups import NO_OPTIONS
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    ResolutionOption,
    SettingsOptions,
    ShowOption,
    StartOption,
    open_recognizer,
)
from streamrec.cli.printing import print_message
from streamrec.cli.sources import CameraOptions, build_cameras
from streamrec.errors import UsageError
from streamrec.service import Configuration, Service
from streamrec.service.configuration import check_has_camera


def watch_sources(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE", help="Camera indices (by default 0), video files or stream URLs."
        ),
    ] = None,
    file: FileOptions = NO_FILE,
    show: ShowOption = False,
    all_events: Annotated[
        bool, Option("--events", help="Print each arrived, named and left event as it occurs.")
    ] = False,
    output_path: Annotated[
        Path | None, Option("--output", metavar="FILE", help="Write the annotated video as H.264.")
    ] = None,
    start: StartOption = None,
    resolution: ResolutionOption = None,
    camera_options: CameraOptions = NO_OPTIONS,
    alert_plan: AlertOptions = DEFAULT_ALERT_PLAN,
    clip_options: ClipFlags = NO_OPTIONS,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Recognise and log who appears in video.

    Each sighting is printed when it ends. Streams reconnect automatically, and Ctrl-C stops
    cleanly. Watching a recording again replaces its sightings in the log.

    \b
    Example:
      streamrec watch --show
      streamrec watch lobby.mp4 --start "2027-03-14 09:30" --output named.mp4
      streamrec watch --config streamrec.toml --events --json
      streamrec watch --mqtt mqtt://homeassistant.local --alert Ada --alert strangers
    """
    from streamrec.cli.frame_outputs import FrameOutputs

    sources = sources or ([] if file.path else ["0"])
    cameras = build_cameras(
        sources,
        resolution,
        start,
        has_file=bool(file.path),
        timezone=camera_options.get("timezone"),
    )
    overrides = Overrides(cameras, camera_options, clip_options)

    def apply_overrides(file_configuration: Configuration) -> Configuration:
        if file.path and not sources:
            check_has_camera(file_configuration, file.path)
        return overrides.apply_to(file_configuration)

    configuration = file.read_configuration()
    all_cameras = apply_overrides(configuration).cameras
    if len(all_cameras) > 1 and output_path:
        raise UsageError(f"--output requires exactly one source, not {len(all_cameras)}.")
    printer = EventPrinter(as_json, all_events=all_events)
    with (
        open_recognizer(database_path, settings, create=True) as recognizer,
        FrameOutputs(all_cameras, show, output_path) as outputs,
    ):
        service = Service(
            recognizer,
            configuration,
            # Windows and the output file belong to the initial cameras, so they disable reloading.
            path=None if outputs.on_view else file.path,
            report=print_message,
            on_view=outputs.on_view,
            alert_plan=alert_plan,
            apply_overrides=apply_overrides,
        )
        succeeded = run_service(service, outputs, printer.print_event)
    raise typer.Exit(0 if succeeded else 1)
