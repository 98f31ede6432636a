import json
import socket

import httpx

from streamrec import Camera, ClipOptions
from streamrec.cli.configuration import Overrides
from streamrec.diagnostics.configuration import check_configuration
from streamrec.service import Configuration, ServerSettings, read_configuration
from tests.cli.test_watch import start_process
from tests.support.receivers import WebhookServer, make_alert_pairs, summarize_alerts
from tests.support.scenes import write_clip


def test_options_override_settings_and_are_defaults_for_cameras():
    overrides = Overrides(
        [Camera("a.mp4")], {"rotate": 90, "timezone": "+01:00"}, {"budget_mb": 5}, {"port": 1}
    )
    actual = overrides.apply_to(
        Configuration([Camera(1, rotate=0)], (), ServerSettings("::1", 2), ClipOptions(9, 3))
    )
    assert actual.cameras == [
        Camera("a.mp4", rotate=90, timezone="+01:00"),
        Camera(1, rotate=0, timezone="+01:00"),
    ]
    assert (actual.server, actual.clips) == (ServerSettings("::1", 1), ClipOptions(5, 3))


def test_invalid_combinations_create_no_database(cli, tmp_path, database_path):
    (path := tmp_path / "empty.toml").touch()
    for args, cause in [
        (["watch", "--config", path], "no camera"),
        (["serve", "--cameras", path], "no camera"),
        (["doctor", "--config", path, "--cameras", path], "together"),
        (["watch", "a.mp4", "--clip-days", 1], "--keep-clips"),
    ]:
        result = cli(*args)
        assert result.exit_code == 2 and cause in result.stderr
    assert not database_path.exists()


def test_watch_sends_the_alerts_of_the_file(cli, tmp_path):
    write_clip(tmp_path / "a.mp4", (1, "Grace"))
    webhook = WebhookServer()
    webhook.start_server()
    try:
        (path := tmp_path / "streamrec.toml").write_text(
            f'[[camera]]\nsource = "a.mp4"\n[[alert]]\nwebhooks = ["{webhook.url}"]'
        )
        assert cli("watch", "--config", path).exit_code == 0
    finally:
        webhook.stop_server()
    assert summarize_alerts(webhook.alerts) == make_alert_pairs(None)


def test_doctor_reports_an_unknown_name_and_a_readable_file(store, tmp_path):
    path = tmp_path / "streamrec.toml"
    path.write_text('[[alert]]\npeople = ["Nobody"]\nwebhooks = ["http://127.0.0.1:1"]')
    path.chmod(0o644)
    findings = list(check_configuration(read_configuration(path), path, store.path))
    assert [finding.result for finding in findings] == ["ok", "note", "problem", "ok"]
    assert "Nobody" in findings[2].detail


def test_server_applies_a_new_token_and_survives_a_port_in_use(database_path, tmp_path):
    (path := tmp_path / "streamrec.toml").write_text('[server]\nport = 0\ntoken = "old"')
    with start_process(database_path, "serve", "--json", "--config", path) as process:
        url = json.loads(process.stdout.readline())["url"] + "api/people"

        def reload_file(text, expected_message):
            path.write_text(text)
            assert any(expected_message in line for line in process.stderr)
            return [
                httpx.get(url, headers={"Authorization": f"Bearer {token}"}).status_code
                for token in ("old", "new")
            ]

        with socket.create_server(("127.0.0.1", 0)) as occupant:
            text = f'[server]\nport = {occupant.getsockname()[1]}\ntoken = "new"'
            assert reload_file(text, "stays in effect. Cannot listen") == [200, 401]
        assert reload_file('[server]\nport = 0\ntoken = "new"', "Reloaded") == [401, 200]
        process.terminate()
        assert process.wait() == 0
