import io
import zipfile

import httpx

from tests.support.archive import log_recording, parse_csv
from tests.support.clips import make_timestamps, write_clip
from tests.support.waiting import wait_until


def test_exports_equal_the_files_of_the_cli(client, recognizer, cli, tmp_path):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(50))
    first, _ = log_recording(recognizer.store, path, (None, 0.4, 0.8), (None, 1.6, 1.8))
    cli("log", "--id", first.id, "--clips", tmp_path / "clips", "--margin", 0.2)
    link = client.post("/api/clips.zip/link", params={"id": first.id, "margin_s": 0.2}).json()
    with zipfile.ZipFile(io.BytesIO(httpx.get(client.base_url.join(link["url"])).content)) as file:
        members = {name: file.read(name) for name in file.namelist()}
    assert members == {path.name: path.read_bytes() for path in (tmp_path / "clips").iterdir()}
    assert [row["clip_start_s"] for row in parse_csv(members["index.csv"])] == ["0.2"]
    for suffix in ("srt", "vtt"):
        cli("log", "--subtitles", output := tmp_path / f"a.{suffix}")
        assert client.get(f"/api/sightings.{suffix}").text == output.read_text()
    assert client.post("/api/clips.zip/link?margin_s=-1").status_code == 400
    assert client.post("/api/clips.zip/link?name=Nobody").status_code == 404


def test_a_cancelled_download_leaves_no_temporary_clip(client, store, tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(25))
    log_recording(store, path, *[(None, 0, 1)] * 40)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with client.stream("GET", "/api/clips.zip") as response:
        next(response.iter_bytes())
    wait_until(lambda: not list(tmp_path.glob("streamrec-*")))
