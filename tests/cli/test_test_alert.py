from tests.support.receivers import WebhookServer
from tests.support.rtsp import PASSWORD, find_free_port


def test_each_destination_is_reported_without_credentials(cli, tmp_path):
    webhook, config_path = WebhookServer().start_server(), tmp_path / "streamrec.toml"
    urls = [
        f"json://user:{PASSWORD}@127.0.0.1:{port}/{PASSWORD}"
        for port in (webhook.port, find_free_port())
    ]
    config_path.write_text(f"[[alert]]\nnotify = {urls}\n")
    result = cli("test-alert", "--config", config_path, "--webhook", webhook.url, "--json")
    webhook.stop_server()
    assert result.exit_code == 1 and PASSWORD not in result.stdout + result.stderr
    assert [(record["kind"], record["error"]) for record in result.records] == [
        ("webhook", None),
        ("notify", None),
        ("notify", "the connection or the login failed"),
    ]
    assert len(webhook.alerts) == 2


def test_missing_destination_is_a_usage_error(cli):
    assert cli("test-alert").exit_code == 2
