from tests.support.samples import HOPPER
from tests.support.scenes import make_scene
from tests.support.web import encode_jpeg


def test_results_equal_those_of_the_command_line(client, cli):
    photo = HOPPER.read_bytes()
    faces = client.post("/api/detect", files={"photo": photo}).json()
    assert faces == cli("detect", HOPPER, "--json").records
    response = client.post(
        "/api/compare", files={"a": photo, "b": photo}, data={"false_match_rate": 0.01}
    )
    expected = cli("compare", HOPPER, HOPPER, "--false-match-rate", 0.01, "--json").records
    assert [response.json()] == expected and expected[0]["same"]


def test_error_names_the_image_and_its_choices_select_a_face(client):
    files = {"a": HOPPER.read_bytes(), "b": encode_jpeg(make_scene("Eileen", "Grace"))}
    response = client.post("/api/compare", files=files)
    problem = response.json()
    assert (response.status_code, problem["photo"], problem["remedy"]) == (422, "b", "box")
    boxes = [",".join(map(str, choice["box"])) for choice in problem["choices"]]
    results = [client.post("/api/compare", files=files, data={"box_b": box}) for box in boxes]
    assert [result.json()["same"] for result in results] == [False, True]
    problem = client.post("/api/compare", files=files | {"a": encode_jpeg(make_scene())}).json()
    assert problem == {"error": "Image a: no face detected.", "photo": "a"}
