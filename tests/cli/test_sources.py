from tests.support.scenes import write_clip


def test_timezone_applies_to_the_time_in_a_file_name(cli, recognizer, tmp_path, berlin_timezone):
    path = write_clip(tmp_path / "door_2027-01-02_09-30-00.mp4", (1, "Grace"))
    (record,) = cli("watch", path, "--timezone", "Asia/Tokyo", "--json").records
    assert record["started_at"].startswith("2027-01-02T01:30:00")
    (sighting,) = recognizer.watch(path, timezone="UTC")
    assert sighting.started_at.isoformat().startswith("2027-01-02T10:30:00")
    assert cli("watch", path, "--timezone", "Mars/Olympus").exit_code == 2


def test_start_without_an_offset_is_in_the_timezone(cli, tmp_path, berlin_timezone):
    path = write_clip(tmp_path / "door.mp4", (1, "Grace"))
    result = cli("watch", path, "--start", "2027-01-02 09:30", "--timezone", "Asia/Tokyo", "--json")
    assert result.records[0]["started_at"].startswith("2027-01-02T01:30:00")
