from datetime import UTC, datetime, timedelta

from tests.support.rows import insert_sighting


def test_prune_removes_old_sightings_and_expired_faces(store, cli):
    for age_days in (100, 10):
        insert_sighting(store, started_at=datetime.now(UTC) - timedelta(age_days))
    result = cli("prune", "--before", "90d", "--stranger-days", "0", "--json")
    assert result.records == [
        {
            "sightings": 1,
            "faces": 1,
            "stranger_days": 0,
            "named_days": None,
            "kept_recording_count": 0,
        }
    ]
    assert len(cli("log", "--json").records) == 1


def test_named_days_sets_and_clears_the_retention_period(store, cli):
    for value, expected_days in (("7", 7), ("forever", None)):
        cli("prune", "--named-days", value)
        assert cli("prune", "--json").records[0]["named_days"] == expected_days
    assert [cli("prune", f"--named-days={value}").exit_code for value in ("-1", "x")] == [2, 2]
