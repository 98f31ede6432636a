import csv
from datetime import UTC, datetime, timedelta

from tests.support.rows import enroll_person, insert_sighting
from tests.support.web import SPECIAL_NAMES

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


def test_lists_and_csv_export_equal_cli_output(client, store, cli):
    assert client.get("/api/sightings").json() == []
    for index, name in enumerate(SPECIAL_NAMES):
        enroll_person(store, name, index)
        insert_sighting(store, name, started_at=NOON + timedelta(minutes=index))
    insert_sighting(store, source="yard")
    assert client.get("/api/people").json() == cli("people", "--json").records
    assert client.get("/api/sightings").json() == cli("log", "--json").records
    assert client.get("/api/sightings.csv").content.decode() == cli("log", "--csv").stdout
    for field, value in [("name", ".."), ("source", "yard"), ("until", "2026-03-14T12:02Z")]:
        expected = cli("log", "--json", f"--{field}", value).records
        assert client.get("/api/sightings", params={field: value}).json() == expected != []
    assert client.get("/api/sources").json() == ["yard", "door"]


def test_pagination_returns_each_sighting_once(client, store, monkeypatch):
    monkeypatch.setattr("streamrec.web.routes.timeline._RECORDS_PER_CHUNK", 2)
    inserted_ids = [insert_sighting(store, started_at=NOON).id for _ in range(7)]
    returned_ids, parameters = [], {"newest_first": True, "limit": 3}
    while page := client.get("/api/sightings", params=parameters).json():
        returned_ids += [sighting["id"] for sighting in page]
        parameters["after"] = returned_ids[-1]
    assert returned_ids == inserted_ids[::-1]


def test_repeated_filters_and_numeric_label_select_all_matches(client, store):
    for seed, (name, source) in enumerate([("Ada", "1"), ("Bob", "yard"), ("Cy", "camera 1")]):
        enroll_person(store, name, seed)
        insert_sighting(store, name, source=source)
    for query in ("name=Ada&name=Bob", "source=1&source=yard"):
        sightings = client.get(f"/api/sightings?{query}").json()
        assert [sighting["name"] for sighting in sightings] == ["Ada", "Bob"]


def test_export_has_rows_order_and_time_zone_of_list(client, store):
    for hours in range(3):
        insert_sighting(store, started_at=NOON + timedelta(hours=hours))
    query = "timezone=Asia/Tokyo&since=2026-03-14T21:30&newest_first=true&in_view=true"
    url = client.post(f"/api/sightings.csv/link?{query}").json()["url"]
    rows = csv.DictReader(client.get(url).content.decode("utf-8-sig").splitlines())
    expected = ["2026-03-14T23:00:00.000+09:00", "2026-03-14T22:00:00.000+09:00"]
    assert [row["started_at"] for row in rows] == expected
    assert [row["started_at"] for row in client.get(f"/api/sightings?{query}").json()] == expected
    assert client.post("/api/sightings.csv/link?timezone=Mars").status_code == 400
    assert client.post("/api/sightings.csv/link?name=Nobody").status_code == 404
