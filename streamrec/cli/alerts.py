"""The alert options of `watch`, `serve` and `test-alert`."""

from typing import Annotated

from typer import Option

from streamrec.cli.option_groups import OptionGroup
from streamrec.outputs.alerts import AlertPlan


def _build_alert_plan(
    webhook_urls: Annotated[
        list[str] | None,
        Option(
            "--webhook",
            metavar="URL",
            help="POST arrivals and departures to this URL as JSON. May be repeated.",
        ),
    ] = None,
    mqtt_url: Annotated[
        str | None,
        Option(
            "--mqtt",
            metavar="URL",
            help="Publish alerts to this broker, with discovery for Home Assistant.",
        ),
    ] = None,
    notify_urls: Annotated[
        list[str] | None,
        Option(
            "--notify",
            metavar="URL",
            help="Send a message with the face to this Apprise URL. May be repeated.",
        ),
    ] = None,
    picture: Annotated[
        str | None,
        Option(
            "--alert-picture",
            metavar="face|frame|none",
            help="The image in alerts. Default: the face for --notify, otherwise none.",
        ),
    ] = None,
    excluded_names: Annotated[
        list[str] | None,
        Option(
            "--alert-except",
            metavar="NAME",
            help="Send alerts for everyone but this person, strangers included. May be repeated.",
        ),
    ] = None,
    alert_names: Annotated[
        list[str] | None,
        Option(
            "--alert",
            metavar="NAME",
            help="Send alerts only for this person, or `strangers`. May be repeated.",
        ),
    ] = None,
    cooldown_s: Annotated[
        float,
        Option(
            "--cooldown",
            metavar="SECONDS",
            help="The minimum interval between arrival alerts for one person at one source.",
        ),
    ] = AlertPlan.cooldown_s,
    stranger_delay_s: Annotated[
        float,
        Option(
            "--stranger-delay",
            metavar="SECONDS",
            help="The maximum time that a face stays unidentified before a stranger alert.",
        ),
    ] = AlertPlan.stranger_delay_s,
) -> AlertPlan:
    return AlertPlan(
        webhook_urls or (),
        mqtt_url,
        alert_names or (),
        cooldown_s,
        stranger_delay_s,
        notify_urls or (),
        excluded_names or (),
        picture,
    )


AlertOptions = Annotated[AlertPlan, OptionGroup(_build_alert_plan)]
DEFAULT_ALERT_PLAN = AlertPlan()
