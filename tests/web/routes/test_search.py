from tests.support.archive import parse_csv
from tests.support.review import watch_people
from tests.support.samples import HOPPER


def test_identify_response_equals_cli_output(client, recognizer, cli):
    recognizer.enroll("Grace", HOPPER)
    response = client.post("/api/identify", files={"photo": (str(HOPPER), HOPPER.read_bytes())})
    assert response.json() == cli("identify", "--json", HOPPER).records
    assert response.json()[0]["name"] == "Grace"


def test_search_takes_several_photos_and_filters_and_counts_expired_faces(client, recognizer):
    watch_people(recognizer, "Grace", source="yard")
    recognizer.prune(stranger_days=0)
    recognizer.prune(stranger_days=30)
    (sighting,) = watch_people(recognizer, "Grace")
    files = [("photo", ("a.jpg", HOPPER.read_bytes()))] * 2
    response = client.post("/api/search", files=files)
    assert [match["sighting"]["id"] for match in response.json()] == [sighting.id]
    assert response.headers["X-Unsearched-Count"] == "1"
    assert [part["source"] for part in client.get("/api/search/unsearched").json()] == ["yard"]
    response = client.post("/api/search.csv?source=door", files=files)
    assert [row["id"] for row in parse_csv(response.content)] == [str(sighting.id)]
    assert response.headers["X-Unsearched-Count"] == "0"
    response = client.post("/api/search", files=[*files, ("photo", ("b.jpg", b"damaged"))])
    assert response.status_code == 422 and "Photo 3 of 3" in response.json()["error"]
