import os

from tests.support.samples import HOPPER, get_orl_path
from tests.support.scenes import crop_head, make_scene, save_image


def test_directory_results_equal_the_individual_results_in_order(cli, tmp_path):
    cli("enroll", "Grace", HOPPER)
    images = [crop_head("Grace"), make_scene(), make_scene("Eileen", "Grace"), crop_head("Eileen")]
    image_paths = [
        save_image(tmp_path / "in" / f"{index:02}.png", image)
        for index, image in enumerate(images * 3)
    ]
    (tmp_path / "in" / "05.jpg").touch()
    result = cli("identify", "--json", tmp_path / "in")
    assert (result.exit_code, result.stderr) == (1, f"{tmp_path}/in/05.jpg is empty.\n")
    expected = [face for path in image_paths for face in cli("identify", "--json", path).records]
    assert result.records == expected and len(expected) == 12
    assert list(expected[0]) == ["source", "box", "name", "candidate", "score", "descriptor"]
    assert cli("log", "--json").records == []


def test_image_without_a_face_and_empty_gallery_are_not_errors(store, cli, tmp_path):
    result = cli("identify", save_image(tmp_path / "wall.png", make_scene()))
    assert result.exit_code == 0 and "(no face)" in result.stdout
    (face,) = cli("identify", "--json", HOPPER).records
    assert (face["name"], face["candidate"], face["score"]) == (None, None, None)


def test_invalid_utf8_and_control_characters_in_a_file_name_are_replaced(cli, tmp_path):
    image_path = save_image(tmp_path / os.fsdecode(b"caf\xe9\x1b[2J.png"), crop_head("Grace"))
    assert cli("enroll", "Grace", image_path).exit_code == 0
    assert "caf\ufffd?[2J.png" in cli("identify", image_path).stdout


def test_top_lists_the_nearest_people(store, cli):
    assert cli("identify", "--json", "--top", 2, HOPPER).records[0]["candidates"] == []
    for person in range(1, 5):
        cli("enroll", f"s{person}", get_orl_path(person, 1))
    probe = get_orl_path(3, 2)
    (face,) = cli("identify", "--json", "--top", 9, probe).records
    scores = [candidate["score"] for candidate in face["candidates"]]
    assert face["candidates"][0] == {"name": "s3", "score": face["score"]}
    assert len(scores) == 4 and scores == sorted(scores, reverse=True)
    (shortened,) = cli("identify", "--json", "--top", 2, probe).records
    assert shortened["candidates"] == face["candidates"][:2]
    assert f"s3 {face['score']:.2f}, s" in cli("identify", "--top", 2, probe).stdout
    assert cli("identify", "--top", 0, probe).exit_code == 2
