"""`search`, and the files that it and `log` write."""

from tests.support.archive import log_recording, parse_csv
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip


def test_search_writes_csv_and_clips_then_reports_expired_faces(cli, tmp_path):
    path = write_clip(tmp_path / "door_20260314_093000.mp4", (1, "Grace", "Eileen"))
    cli("watch", path)
    result = cli(
        "search", HOPPER, "no.jpg", "--source", tmp_path, "--csv", "--clips", tmp_path / "c"
    )
    assert result.exit_code == 1 and "no.jpg does not exist" in result.stderr
    (row,) = parse_csv(result.stdout.encode())
    (index_row,) = parse_csv((tmp_path / "c" / "index.csv").read_bytes())
    assert index_row.items() > row.items() and float(row["likeness"]) > 0.5
    assert index_row["file"] == f"2026-03-14_09-30-00_unknown_{row['id']}.mp4"

    assert "1 recording do not expire" in cli("prune", "--keep-faces", "--stranger-days", 0).stdout
    assert len(cli("search", HOPPER, "--json").records) == 1
    cli("prune", "--no-keep-faces")
    result = cli("search", HOPPER)
    assert f"{path}: 2 sightings from 2026-03-14 09:30:00" in result.stderr
    assert "No match among the sightings that could be searched." in result.stderr


def test_log_writes_subtitles_and_names_a_moved_recording(cli, store, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"a")
    _, second = log_recording(store, path, (None, 0, 1), (None, 5, 6))
    path.unlink()
    result = cli("log", "--id", second.id, "--subtitles", tmp_path / "a.vtt", "--clips", tmp_path)
    assert result.exit_code == 1 and f"{path} has been moved" in result.stderr
    assert (tmp_path / "a.vtt").read_text() == (
        "WEBVTT\n\n1\n00:00:05.000 --> 00:00:06.000\n(unknown)\n\n"
    )
    for arguments, exit_code in (
        (["--clips", tmp_path], 1),
        (["--subtitles", tmp_path / "a.vtt"], 1),
        (["--subtitles", "a.txt"], 2),
        (["--margin", 1], 2),
        (["--outages", "--clips", tmp_path / "new"], 2),
    ):
        result = cli("log", *arguments)
        assert (result.exit_code, result.stdout) == (exit_code, "")
