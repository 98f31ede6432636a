"""The `test-alert` command."""

from dataclasses import replace

from typer import Exit

from streamrec.cli.alerts import DEFAULT_ALERT_PLAN, AlertOptions
from streamrec.cli.options import ConfigOption, JsonOption
from streamrec.cli.printing import TablePrinter, print_json
from streamrec.errors import UsageError
from streamrec.outputs.alerts import send_test_alerts
from streamrec.records import record


def send_test_alert(
    config_path: ConfigOption = None,
    alert_plan: AlertOptions = DEFAULT_ALERT_PLAN,
    as_json: JsonOption = False,
) -> None:
    """Send a test alert to every destination, and report each result.

    \b
    Example:
      streamrec test-alert --config streamrec.toml
      streamrec test-alert --notify ntfys://ntfy.example.org/door
    """
    if config_path:
        from streamrec.service.configuration import read_configuration

        alert_plan = replace(alert_plan, rules=read_configuration(config_path).alert_rules)
    results = send_test_alerts(alert_plan)
    if not results:
        raise UsageError("There is no destination: give --notify, --webhook, --mqtt or --config.")
    if as_json:
        print_json(map(record, results))
    else:
        TablePrinter("DESTINATION", "KIND", "RESULT").print_rows(
            [result.destination, result.kind, result.error or "delivered"] for result in results
        )
    if not all(result.delivered for result in results):
        raise Exit(1)
