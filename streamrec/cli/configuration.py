"""The combination of a configuration file with the command line's options, which override it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streamrec.capture.cameras import Camera
from streamrec.cli.option_groups import OptionGroup, select_given_options
from streamrec.cli.options import CamerasOption, ConfigOption
from streamrec.cli.sources import apply_camera_defaults
from streamrec.core.clip_options import ClipOptions
from streamrec.errors import UsageError
from streamrec.service import Configuration, read_configuration
from streamrec.service.configuration import check_has_camera


@dataclass(frozen=True)
class ConfigurationFile:
    path: Path | None = None
    requires_camera: bool = False

    def read_configuration(self) -> Configuration:
        configuration = read_configuration(self.path) if self.path else Configuration()
        if self.path and self.requires_camera:
            check_has_camera(configuration, self.path)
        return configuration


def _select_file(
    config_path: ConfigOption = None, cameras_path: CamerasOption = None
) -> ConfigurationFile:
    if config_path and cameras_path:
        raise UsageError("--config and --cameras cannot be used together; merge the two files.")
    return ConfigurationFile(config_path or cameras_path, requires_camera=bool(cameras_path))


def _collect_clip_options(
    keep_clips: Annotated[
        bool, Option("--keep-clips", help="Store a short MP4 of each live sighting.")
    ] = False,
    clip_budget_mb: Annotated[
        float | None,
        Option(
            "--clip-budget-mb",
            metavar="N",
            help=f"The disk space for clips. By default, {ClipOptions.budget_mb:g}.",
        ),
    ] = None,
    clip_days: Annotated[
        float | None,
        Option(
            "--clip-days",
            metavar="N",
            help=f"The retention period of clips. By default, {ClipOptions.retention_days:g}.",
        ),
    ] = None,
) -> Mapping[str, Any]:
    return select_given_options(
        enabled=keep_clips or None, budget_mb=clip_budget_mb, retention_days=clip_days
    )


FileOptions = Annotated[ConfigurationFile, OptionGroup(_select_file)]
NO_FILE = ConfigurationFile()
ClipFlags = Annotated[Mapping[str, Any], OptionGroup(_collect_clip_options)]


@dataclass(frozen=True)
class Overrides:
    """The given options. Each mapping is keyed by the fields of the value that it changes."""

    cameras: Sequence[Camera]
    camera_defaults: Mapping[str, Any]
    clip_options: Mapping[str, Any] = field(default_factory=dict)
    server_options: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def apply_to(self, configuration: Configuration) -> Configuration:
        cameras = [*self.cameras, *configuration.cameras]
        return replace(
            configuration,
            cameras=[apply_camera_defaults(camera, self.camera_defaults) for camera in cameras],
            server=replace(configuration.server, **self.server_options),
            clips=self._override_clips(configuration.clips),
        )

    def _override_clips(self, clips: ClipOptions | None) -> ClipOptions | None:
        options = dict(self.clip_options)
        if options.pop("enabled", False) or clips:
            return replace(clips or ClipOptions(), **options)
        if options:
            raise UsageError(
                "--clip-budget-mb and --clip-days require --keep-clips or a [clips] table."
            )
        return None
