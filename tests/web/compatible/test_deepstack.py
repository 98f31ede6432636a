import pytest
from deepstack_sdk import Face, ServerConfig

from tests.support.web import TOKEN


@pytest.fixture
def post_form(anonymous_client):
    """A function that returns the status and body for a path, a list of images and fields."""

    def send_request(path, *images, **fields):
        files = [(f"image{index or ''}", image) for index, image in enumerate(images)]
        response = anonymous_client.post(
            f"/v1/vision/face{path}", files=files, data={"api_key": TOKEN, **fields}
        )
        return response.status_code, response.json()

    return send_request


def test_official_sdk_registers_recognizes_lists_and_deletes(client, recognizer, photos):
    sdk = Face(ServerConfig(str(client.base_url), api_key=TOKEN))
    assert [face.userid for face in sdk.recognizeFace(photos.grace)] == ["unknown"]
    assert sdk.registerFace([photos.portrait, photos.grace], "Grace 李")
    assert list(sdk.listFaces()) == ["Grace 李"] and recognizer.person("Grace 李").photos == 2
    stranger, named = sorted(sdk.recognizeFace(photos.group), key=lambda face: face.x_min)
    assert (stranger.userid, stranger.confidence, named.userid) == ("unknown", 0, "Grace 李")
    assert named.confidence >= 0.6 and named.x_min < 360 < named.x_max
    assert [len(sdk.detectFace(photo)) for photo in (photos.group, photos.wall)] == [2, 0]
    assert sdk.deleteFace("Grace 李") and sdk.deleteFace("Nobody")
    assert recognizer.people() == []


def test_chunked_request_with_the_key_after_the_image_as_double_take_sends(
    anonymous_client, photos
):
    chunks = [
        b'--b\r\nContent-Disposition: form-data; name="image"; filename="a.jpg"\r\n\r\n',
        photos.grace,
        b'\r\n--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\n',
        TOKEN.encode() + b"\r\n--b--\r\n",
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    response = anonymous_client.post(
        "/v1/vision/face/recognize", content=iter(chunks), headers=headers
    )
    assert response.json()["success"] and len(response.json()["predictions"]) == 1


def test_match_and_min_confidence(post_form, photos):
    assert post_form("/match", photos.portrait, photos.grace)[1]["similarity"] >= 0.6
    assert post_form("/match", photos.portrait, photos.eileen)[1]["similarity"] < 0.4
    assert post_form("/register", photos.portrait, userid="Grace")[1]["message"] == "face added"
    (face,) = post_form("/recognize", photos.grace, min_confidence=1)[1]["predictions"]
    assert face["userid"] == "unknown"
    assert post_form("/", photos.grace, min_confidence=1)[1]["predictions"] == []


def test_errors_have_deepstacks_status_and_text(post_form, photos):
    for (status_code, body), expected in [
        (post_form("/recognize"), (400, "No valid image file found")),
        (post_form("/recognize", image="/etc/hostname"), (400, "No valid image file found")),
        (post_form("/recognize", b"text"), (400, "invalid image")),
        (
            post_form("", photos.grace, min_confidence="x"),
            (400, "Invalid value for min_confidence"),
        ),
        (
            post_form("/delete", userid=["a", "b"]),
            (400, "The form field 'userid' accepts one value, but has 2."),
        ),
        (post_form("/register", photos.grace), (400, "userid not specified")),
        (post_form("/register", photos.wall, userid="a"), (400, "no face detected")),
        (post_form("/register", b"text", userid="a"), (400, "invalid image")),
        (post_form("/match", photos.grace), (400, "expected two image files, only one found")),
        (post_form("/match", *[photos.grace] * 3), (400, "only two images allowed")),
        (post_form("/match", photos.grace, photos.wall), (200, "no face found")),
        (post_form("/delete"), (400, "userid not specified")),
        (post_form("/list", api_key="wrong 李"), (401, "Incorrect api key")),
    ]:
        assert (status_code, body["error"]) == expected and body["success"] is False


def test_enrolment_checks_apply(post_form, recognizer, photos):
    post_form("/register", photos.portrait, userid="Grace")
    for photo, name, expected_message in [
        (photos.grace, "Ada", "matches Grace"),
        (photos.tiny, "Ada", "px wide"),
        (photos.group, "Ada", "2 faces"),
        (photos.grace, "grace", "differs only in case"),
        (photos.eileen, "a\nb", "line break"),
    ]:
        status_code, body = post_form("/register", photo, userid=name)
        assert status_code == 400 and expected_message in body["error"]
    _, body = post_form("/register", photos.grace, photos.wall, userid="Grace")
    assert body["message"] == "face updated" and "no face" in body["refused"][0]
    assert [(person.name, person.photos) for person in recognizer.people()] == [("Grace", 2)]
