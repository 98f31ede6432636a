from streamrec.enrolment.guide import COMPLETION_PROMPT, POSE_PROMPTS
from streamrec.web import enrolment_session
from tests.support.waiting import wait_until
from tests.support.web import POSE_IMAGES, TIMEOUT_S, encode_jpeg, get_camera_state, run_server

IMAGE_BY_PROMPT = {
    prompt: image for (prompt, *_), image in zip(POSE_PROMPTS, POSE_IMAGES, strict=True)
}


def test_enrolment_at_server_camera_prompts_for_each_pose(recognizer, camera):
    with run_server(recognizer, camera.url) as client:
        wait_until(lambda: get_camera_state(client) == "up", TIMEOUT_S)
        session = client.post("/api/enrolments", json={"name": "Sam", "camera": 0}).json()

        def show_prompted_pose():
            progress = client.get(f"/api/enrolments/{session['id']}").json()
            camera.image = IMAGE_BY_PROMPT.get(progress["prompt"], POSE_IMAGES[0])
            return progress["done"] and progress

        progress = wait_until(show_prompted_pose, TIMEOUT_S)
    assert progress["prompt"] == COMPLETION_PROMPT
    assert (progress["added"], progress["error"]) == (3, None)


def test_cancelled_or_timed_out_enrolment_adds_no_person(client, recognizer, monkeypatch):
    def complete_first_pose():
        session = client.post("/api/enrolments", json={"name": "Sam"}).json()
        url = f"/api/enrolments/{session['id']}"
        files = {"photo": encode_jpeg(POSE_IMAGES[0])}
        wait_until(
            lambda: "left" in client.post(f"{url}/frames", files=files).json()["prompt"], TIMEOUT_S
        )
        return url

    client.delete(session_url := complete_first_pose())
    assert client.get(session_url).json()["done"]
    session_url = complete_first_pose()
    monkeypatch.setattr(enrolment_session, "IDLE_TIMEOUT_S", 0)
    assert "timed out" in wait_until(lambda: client.get(session_url).json()["error"], TIMEOUT_S)
    assert recognizer.people() == []


def test_session_without_requests_receives_no_frames(recognizer, camera):
    with run_server(recognizer, camera.url) as client:
        wait_until(lambda: get_camera_state(client) == "up", TIMEOUT_S)
        session = client.post("/api/enrolments", json={"name": "Sam", "camera": 0}).json()
        camera.image = POSE_IMAGES[0]

        def get_frame_count():
            return client.get("/api/cameras").json()[0]["frames"]

        expected_count = get_frame_count() + 12
        wait_until(lambda: get_frame_count() >= expected_count, TIMEOUT_S)
        prompt = client.get(f"/api/enrolments/{session['id']}").json()["prompt"]
    assert prompt == session["prompt"]
    assert recognizer.people() == []
