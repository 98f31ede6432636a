"""Checks of a parsed configuration file against the file system and the database."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from streamrec.diagnostics.doctor import Finding
from streamrec.errors import StoreError, UsageError
from streamrec.outputs.alerts import AlertPlan
from streamrec.outputs.alerts.filtering import AlertFilter, format_unknown_name
from streamrec.service import Configuration
from streamrec.store.database import Store


def check_configuration(
    configuration: Configuration, path: Path, database_path: Path
) -> Iterator[Finding]:
    """Yield findings for the content of the file `path`. No alert is sent."""
    yield Finding(
        "config",
        "ok",
        f"{path} is valid. Cameras: {len(configuration.cameras)}; alert rules: "
        f"{len(configuration.alert_rules)}; clips: {'on' if configuration.clips else 'off'}.",
    )
    if sys.platform != "win32" and path.stat().st_mode & 0o007:
        yield Finding(
            "config", "note", f"Other users can read any password in {path}: run `chmod 600` on it."
        )
    for key in ("tls_cert", "tls_key"):
        if (tls_path := getattr(configuration.server, key)) and not os.access(tls_path, os.R_OK):
            yield Finding("config", "problem", f"`{key}` is {tls_path}, which cannot be read.")
    if configuration.alert_rules:
        # The database check reports a `StoreError`.
        with suppress(StoreError):
            yield from _check_rules(configuration, database_path)


def _check_rules(configuration: Configuration, database_path: Path) -> Iterator[Finding]:
    with closing(Store(database_path, create=False)) as store:
        filters = [AlertFilter.from_rule(store, rule) for rule in configuration.alert_rules]
    unknown_names = {name for alert_filter in filters for name in alert_filter.unknown_names}
    for name in sorted(unknown_names):
        yield Finding("alerts", "problem", format_unknown_name(name))
    try:
        AlertPlan(rules=configuration.alert_rules)
    except UsageError as error:  # the options of `watch` or `serve` can supply a destination
        yield Finding("alerts", "note", str(error))
    else:
        yield Finding("alerts", "ok", "Each rule has a destination.")
