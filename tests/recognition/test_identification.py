import cv2

from tests.support.scenes import crop_head, make_scene


def test_name_is_given_to_the_best_face_of_an_image(recognizer):
    recognizer.enroll("Grace", crop_head("Grace"))
    larger = cv2.GaussianBlur(crop_head("Grace", 220), (0, 0), 2)
    assert recognizer.identify(make_scene(larger))[0].name == "Grace"
    faces = recognizer.identify(make_scene(larger, "Grace"))
    assert [(face.name, face.candidate) for face in faces] == [(None, "Grace"), ("Grace", "Grace")]
