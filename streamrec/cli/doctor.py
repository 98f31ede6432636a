"""The `doctor` command."""

from itertools import chain
from typing import Annotated

import typer
from typer import Argument

from streamrec.cli.configuration import NO_FILE, FileOptions, Overrides
from streamrec.cli.errors import format_error
from streamrec.cli.option_groups import NO_OPTIONS
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
)
from streamrec.cli.printing import TablePrinter, print_json
from streamrec.cli.sources import CameraOptions, build_cameras
from streamrec.core.settings import get_default_database_path


def check_installation(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="Cameras, streams or recordings. By default, camera 0."),
    ] = None,
    file: FileOptions = NO_FILE,
    camera_options: CameraOptions = NO_OPTIONS,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Check libraries, models, cameras, configuration and database.

    Each problem is reported with its remedy.

    \b
    Example:
      streamrec doctor --config streamrec.toml
    """
    from streamrec.diagnostics.configuration import check_configuration
    from streamrec.diagnostics.doctor import run_checks

    cameras = build_cameras(sources or (), resolution=None, start=None, has_file=bool(file.path))
    configuration = Overrides(cameras, camera_options).apply_to(file.read_configuration())
    table, is_healthy = TablePrinter("CHECK".ljust(10), "RESULT ", "DETAIL"), True
    database_path = database_path or get_default_database_path()
    for finding in chain(
        check_configuration(configuration, file.path, database_path) if file.path else (),
        run_checks(database_path, configuration.cameras, format_error, settings),
    ):
        is_healthy &= finding.result != "problem"
        if as_json:
            print_json([vars(finding)])
        else:
            table.print_rows([[finding.check, finding.result, finding.detail]])
    raise typer.Exit(0 if is_healthy else 1)
