from datetime import UTC, datetime

from tests.support.rows import enroll_person, insert_sighting

PERIOD = {"since": "2026-05-03", "until": "2026-05-05", "timezone": "Asia/Tokyo"}


def test_responses_equal_the_output_of_the_command(client, recognizer, cli):
    assert client.get("/api/attendance", params=PERIOD).json() == []
    enroll_person(recognizer.store, "Ada")
    insert_sighting(recognizer.store, "Ada", started_at=datetime(2026, 5, 3, 20, tzinfo=UTC))
    args = ["attendance", *(f"--{key}={value}" for key, value in PERIOD.items())]
    assert client.get("/api/attendance", params=PERIOD).json() == cli(*args, "--json").records
    link = client.post("/api/attendance.csv/link", params=PERIOD).json()
    assert client.get(link["url"]).content.decode() == cli(*args, "--csv").stdout
    coverage = client.get("/api/attendance/coverage", params=PERIOD).json()
    assert coverage["first_logged_date"] == "2026-05-04"
    assert client.post("/api/attendance.csv/link", params={"since": "x"}).status_code == 400
