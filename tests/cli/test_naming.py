from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head, save_image, write_clip


def get_logged_names(cli):
    return [sighting["name"] for sighting in cli("log", "--json").records]


def test_naming_can_be_previewed_and_undone(cli, tmp_path):
    cli("watch", write_clip(tmp_path / "a.mp4", (1, "Grace")))
    (stranger,) = cli("strangers", "--json").records
    previews = cli("name", stranger["id"], "Grace", "--preview", tmp_path / "faces", "--json")
    assert cli("people", "--json").records == []
    assert cli("name", stranger["id"], "Grace", "--existing").exit_code == 1

    (naming,) = cli("name", stranger["id"], "Grace", "--json").records
    assert naming["photos"] == len(previews.records) == len(list((tmp_path / "faces").iterdir()))
    assert "--force" in cli("reject", stranger["best_sighting"]).stderr
    assert get_logged_names(cli) == ["Grace"]
    assert cli("unname", naming["naming"]).exit_code == 0
    assert (cli("people", "--json").records, get_logged_names(cli)) == ([], [None])

    assert "unname" in cli("name", stranger["best_sighting"], "Grace", "--sighting").stdout
    assert get_logged_names(cli) == ["Grace"]


def test_removing_a_wrong_photo_removes_the_name_from_its_sightings(cli, tmp_path):
    cli("enroll", "Grace", HOPPER)
    cli("enroll", "Grace", COLLINS, "--force")
    cli("watch", write_clip(tmp_path / "a.mp4", (1, "Eileen")))
    assert get_logged_names(cli) == ["Grace"]
    own_photo, wrong_photo = cli("photos", "Grace", "--json").records
    result = cli("photos", "Grace", "--remove", wrong_photo["id"], "--json")
    assert (result.records, get_logged_names(cli)) == ([own_photo], [None])
    assert "1 sighting lost the name" in result.stderr


def test_name_variant_needs_existing_and_duplicate_entries_can_be_merged(cli, tmp_path):
    photo_path = save_image(tmp_path / "a.png", crop_head("Grace"))
    cli("enroll", "Grace", HOPPER)
    assert "--existing" in cli("enroll", "grace", photo_path).stderr
    assert cli("enroll", "Grace", photo_path, "--new").exit_code == 1
    cli("enroll", "Hopper", photo_path, "--force")
    result = cli("merge-people", "Hopper", "Grace", "--json")
    assert result.records == cli("people", "--json").records == [{"name": "Grace", "photos": 2}]
