import pytest

from tests.support.samples import HOPPER
from tests.support.scenes import write_clip


def test_review_workflow_from_empty_gallery_to_named_sightings(cli, tmp_path):
    cli("watch", write_clip(tmp_path / "a.mp4", (1, "Grace", "Eileen")))
    cli("watch", write_clip(tmp_path / "b.mp4", (1, None, "Grace")))
    grace, eileen = cli("strangers", "--json", "--faces", tmp_path / "faces").records
    assert (grace["sightings"], eileen["sightings"]) == (2, 1)
    assert "a.mp4" in cli("strangers").stdout
    assert f"(stranger {eileen['id']})" in cli("log").stdout

    matches = cli("search", tmp_path / "faces" / f"{grace['id']}.jpg", "--json").records
    assert [record["stranger"] for record in matches] == [grace["id"]] * 2
    assert all(record["likeness"] > 0 for record in matches)
    (new_stranger,) = cli("split", matches[0]["id"], "--json").records
    assert len(cli("log", "--stranger", grace["id"], "--json").records) == 1
    assert cli("merge", new_stranger["id"], grace["id"]).stdout.endswith("has 2 sightings.\n")
    cli("dismiss", eileen["id"])
    assert cli("strangers", "--dismissed", "--json").records == [eileen | {"dismissed": True}]

    assert "2 sightings named" in cli("name", grace["id"], "Grace").stdout
    assert cli("strangers").stderr == "No strangers.\n"
    assert cli("search", HOPPER).stdout.count("Grace") == 2
    # Without this photo, `reject` refuses the sighting that gave her only one.
    assert cli("enroll", "Grace", HOPPER).exit_code == 0
    assert cli("reject", matches[0]["id"]).stdout == f"Sighting {matches[0]['id']} is not Grace.\n"
    assert len(cli("log", "--name", "Grace", "--json").records) == 1


def test_enroll_reports_the_count_of_matched_past_sightings(cli, tmp_path):
    cli("watch", write_clip(tmp_path / "a.mp4", (1, "Grace", "Eileen")))
    assert (
        cli("enroll", "Grace", HOPPER).stdout == "Grace: 1 photo added; found in 1 past sighting\n"
    )


def test_saving_thumbnails_does_not_overwrite_files(cli, tmp_path):
    cli("watch", write_clip(tmp_path / "a.mp4", (1, "Grace")))
    (tmp_path / "1.jpg").write_text("existing")
    assert "not overwritten" in cli("strangers", "--faces", tmp_path).stderr
    assert (tmp_path / "1.jpg").read_text() == "existing"


@pytest.mark.parametrize(
    "args",
    [
        ["name", 7, "Ada"],
        ["name", 7, "Ada", "--sighting"],
        ["unname", 7],
        ["photos", "Ada"],
        ["merge-people", "Ada", "Bea"],
        ["reject", 7],
        ["merge", 7, 8],
        ["split", 7],
        ["dismiss", 10**30],
        ["log", "--stranger", 7],
        ["search", "missing.jpg"],
    ],
)
def test_missing_id_or_file_prints_one_line(store, cli, args):
    result = cli(*args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
