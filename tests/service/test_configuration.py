import re

import pytest

from streamrec import ClipOptions, read_configuration
from streamrec.errors import UsageError
from streamrec.service import Configuration, ServerSettings

CAMERA = '[[camera]]\nlabel = "Tür"\nsource = "rtsp://admin:secret@127.0.0.1/door"\n'
ALERT = '[[alert]]\nwebhooks = ["http://127.0.0.1/secret"]\n'


def parse_text(tmp_path, text):
    (path := tmp_path / "streamrec.toml").write_text(text, encoding="utf-8")
    return read_configuration(path)


def test_example_in_the_manual_is_parsed(tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/service.md").read_text(encoding="utf-8")
    configuration = parse_text(tmp_path, re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert [camera.label for camera in configuration.cameras] == ["Front door", "Garden"]
    (rule,) = configuration.alert_rules
    assert (rule.cameras, rule.hours) == (("Front door",), "22:00-06:00")
    assert configuration.server == ServerSettings(host="0.0.0.0", token="YOUR-TOKEN")
    assert configuration.clips == ClipOptions(retention_days=7)
    assert not re.search("YOUR-|password", repr(configuration))


def test_clips_are_enabled_only_by_their_table(tmp_path):
    assert parse_text(tmp_path, "") == Configuration()
    assert parse_text(tmp_path, "[clips]").clips == ClipOptions()
    assert parse_text(tmp_path, "[clips]\nenabled = false").clips is None


def test_certificate_path_is_relative_to_the_file(tmp_path):
    assert parse_text(tmp_path, "[server]\ntls_cert = 'a'").server.tls_cert == tmp_path / "a"


def test_rule_can_name_a_disabled_camera_with_decomposed_accents(tmp_path):
    text = f'{CAMERA}enabled = false\n{ALERT}cameras = ["Tu\u0308r"]'
    assert parse_text(tmp_path, text).alert_rules[0].cameras == ("Tür",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA + ALERT + 'cameras = ["door"]', "alert 1: `cameras` contains 'door'.*'Tür'"),
        (ALERT * 2 + 'hours = "night"', "alert 2: .*hours"),
        (ALERT + 'hour = "22:00-06:00"', "alert 1: .*hour"),
        ("[alert]", r"one \[\[alert\]\] table"),
        ("[[alerts]]", "'alerts' is outside"),
        ("[[server]]", "single brackets"),
        ('[server]\nport = "80"', r"\[server\]: `port` must be an integer"),
        ("[server]\nport = 70000", "`port` must be from"),
        ('[server]\nhost = "0.0.0.0:80"', "`host` must be"),
        ('[server]\ntoken = "a secret"', "token must be"),
        ("[server]\ntoken = secret", "line 2"),
        ('[server]\ntls_key = "a"', "requires `tls_cert`"),
        ("[clips]\nbudget_mb = -1", r"\[clips\]: `budget_mb`"),
        ("[clips]\ndays = 1", "'days' is not an option"),
        (CAMERA.replace("secret", "secret/"), "camera 1: `source`: .*%2F"),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=lambda value: value[-30:],
)
def test_error_names_the_line_or_key_and_no_credential(tmp_path, text, message):
    with pytest.raises(UsageError, match=message) as error:
        parse_text(tmp_path, text)
    assert "secret" not in str(error.value)
