"""The `serve` command: the web page and the REST API, with or without cameras."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.alerts import DEFAULT_ALERT_PLAN, AlertOptions
from streamrec.cli.configuration import NO_FILE, ClipFlags, FileOptions, Overrides
from streamrec.cli.monitoring import dispatch_event
from streamrec.cli.option_groups import NO_OPTIONS, select_given_options
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    ResolutionOption,
    SettingsOptions,
    StartOption,
    open_recognizer,
)
from streamrec.cli.printing import print_message
from streamrec.cli.signals import handle_stop_signals
from streamrec.cli.sources import CameraOptions, build_cameras
from streamrec.errors import UsageError
from streamrec.service import ServerSettings, Service
from streamrec.service.watchdog import Watchdog


def run_server(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="Camera indices, video files or stream URLs."),
    ] = None,
    file: FileOptions = NO_FILE,
    host: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="The address to bind; 0.0.0.0 allows other devices. "
            f"By default, {ServerSettings.host}.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            max=65535,
            help=f"0 selects a free port. By default, {ServerSettings.port}.",
        ),
    ] = None,
    token: Annotated[
        str | None,
        Option(metavar="SECRET", help="The access token. By default, a random one per start."),
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        Option(
            "--allow-host", metavar="NAME", help="Another host name to accept. May be repeated."
        ),
    ] = None,
    certificate_path: Annotated[
        Path | None,
        Option(
            "--tls-cert",
            metavar="FILE",
            help="Serve HTTPS with this PEM certificate chain. By default, an address other than "
            "loopback uses a self-signed certificate.",
        ),
    ] = None,
    key_path: Annotated[
        Path | None,
        Option("--tls-key", metavar="FILE", help="The private key, if --tls-cert lacks it."),
    ] = None,
    is_tls_disabled: Annotated[
        bool, Option("--no-tls", help="Serve unencrypted HTTP on any address, as behind a proxy.")
    ] = False,
    start: StartOption = None,
    resolution: ResolutionOption = None,
    camera_options: CameraOptions = NO_OPTIONS,
    alert_plan: AlertOptions = DEFAULT_ALERT_PLAN,
    clip_options: ClipFlags = NO_OPTIONS,
    database_path: DatabaseOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the URL as JSON.")] = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Run the web page and the REST API.

    Sources are watched and logged as by `watch`. Without sources, only the database is served.
    Open the printed URL; Ctrl-C stops.

    \b
    Example:
      streamrec serve 0
      streamrec serve --config streamrec.toml
    """
    from streamrec.cli.web_server import WebServer

    if key_path and not certificate_path:
        raise UsageError("--tls-key requires --tls-cert.")
    if certificate_path and is_tls_disabled:
        raise UsageError("--tls-cert and --no-tls cannot be used together.")
    server_options = select_given_options(
        host=host, port=port, token=token, allowed_hosts=allowed_hosts or None
    )
    if certificate_path or is_tls_disabled:
        tls_options = {
            "tls": not is_tls_disabled,
            "tls_cert": certificate_path,
            "tls_key": key_path,
        }
        server_options = {**server_options, **tls_options}
    cameras = build_cameras(
        sources or (),
        resolution,
        start,
        has_file=bool(file.path),
        timezone=camera_options.get("timezone"),
    )
    overrides = Overrides(cameras, camera_options, clip_options, server_options)
    configuration = file.read_configuration()
    succeeded = True
    with (
        closing(WebServer(overrides.apply_to(configuration).server, as_json)) as server,
        open_recognizer(database_path, settings, create=True) as recognizer,
    ):
        service = Service(
            recognizer,
            configuration,
            path=file.path,
            report=print_message,
            alert_plan=alert_plan,
            apply_overrides=overrides.apply_to,
        )
        # The server must stop before the service and the database do.
        with handle_stop_signals(service.stop), service, closing(server):
            server.start_serving(recognizer, service)
            with Watchdog(service.monitor, print_message) as watchdog:
                while service.is_running:
                    watchdog.send_ping()
                    if event := service.poll():
                        server.registry.publish_event(event)
                        succeeded &= dispatch_event(event, lambda _: None)
    raise typer.Exit(0 if succeeded else 1)
