import pytest

from tests.support.rtsp import PASSWORD


@pytest.mark.parametrize(
    "args",
    [
        ["--webhook", f"127.0.0.1/{PASSWORD}"],
        ["--webhook", f"ftp://127.0.0.1/{PASSWORD}"],
        ["--webhook", f"http://user:{PASSWORD}/x@127.0.0.1/"],
        ["--webhook", f"http://user:12/{PASSWORD}@127.0.0.1/"],
        ["--mqtt", f"http://user:{PASSWORD}@127.0.0.1"],
        ["--mqtt", "mqtt://127.0.0.1/a/#"],
        ["--alert", "Ada"],
        ["--cooldown", "nan"],
    ],
)
def test_invalid_option_prints_one_line_without_credentials(cli, database_path, args):
    result = cli("watch", "missing.mp4", *args)
    assert (result.exit_code, result.stderr.count("\n"), database_path.exists()) == (2, 1, False)
    assert PASSWORD not in result.stderr
