import signal
from contextlib import nullcontext

import pytest


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_terminated_command_leaves_no_partial_file(
    store, cli, tmp_path, monkeypatch, signal_number
):
    (output_directory := tmp_path / "output").mkdir()

    def send_signal(_fraction):
        assert list(output_directory.iterdir())
        signal.raise_signal(signal_number)

    monkeypatch.setattr("streamrec.cli.exports.show_progress", lambda _: nullcontext(send_signal))
    with pytest.raises(SystemExit, match=str(128 + signal_number)):
        cli("backup", output_directory / "copy.db")
    assert list(output_directory.iterdir()) == []
    assert signal.getsignal(signal_number) == signal.SIG_DFL
