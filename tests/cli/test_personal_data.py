import io
from datetime import UTC, datetime

import pytest

from tests.support.review import watch_people
from tests.support.rows import enroll_person, insert_sighting
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_scene, save_image


def log_unnamed_match(recognizer):
    """Enroll Grace and log her as sighting 1, her without a name as 2, and a stranger as 3."""
    recognizer.enroll("Grace", HOPPER)
    for name in ("Grace", "Grace", "Eileen"):
        watch_people(recognizer, name)
    with recognizer.store.write_transaction() as db:
        db.execute("UPDATE sightings SET person_id = NULL WHERE id = 2")


def list_sighting_ids(recognizer):
    return [sighting.id for sighting in recognizer.sightings()]


@pytest.mark.parametrize(
    ("options", "response", "expected_exit_code"),
    [([], "y\n", 0), ([], "\n", 1), ([], "no\n", 1), ([], "", 2), (["--yes"], "", 0)],
)
def test_forget_requires_confirmation(
    store, cli, monkeypatch, options, response, expected_exit_code
):
    enroll_person(store, "Ada")
    monkeypatch.setattr("sys.stdin", io.StringIO(response))
    assert cli("forget", "Ada", *options).exit_code == expected_exit_code
    assert len(cli("people", "--json").records) == (expected_exit_code != 0)


@pytest.mark.parametrize(
    ("options", "response", "expected_ids"),
    [
        ([], "y\ny\n", [3]),
        ([], "y\n", [2, 3]),
        (["--yes"], "", [3]),
        (["--yes", "--named-only"], "", [2, 3]),
        (["--yes", "--exclude", 2], "", [2, 3]),
    ],
)
def test_unnamed_matches_are_erased_only_on_confirmation(
    recognizer, cli, monkeypatch, options, response, expected_ids
):
    log_unnamed_match(recognizer)
    monkeypatch.setattr("sys.stdin", io.StringIO(response))
    assert cli("forget", "Grace", *options).stdout == "Grace is forgotten.\n"
    assert list_sighting_ids(recognizer) == expected_ids


def test_dry_run_lists_each_kind_of_subject_and_erases_nothing(recognizer, cli, tmp_path):
    log_unnamed_match(recognizer)
    recognizer.group_strangers()
    for subject, expected in (
        (["Grace", "--faces", tmp_path / "faces"], ["Grace", [1], [2]]),
        (["--photo", HOPPER], ["Grace", [1], [2]]),
        (["--photo", COLLINS], [None, [], [3]]),
        (["--stranger", recognizer.sighting(3).stranger], [None, [3], []]),
        (["--sighting", 1, "--sighting", 3], [None, [1, 3], []]),
    ):
        (plan,) = cli("forget", *subject, "--dry-run", "--yes", "--json").records
        ids = [[item["id"] for item in plan[key]] for key in ("sightings", "matches")]
        assert [plan["name"], *ids, plan["erased"]] == [*expected, False]
    assert sorted(path.name for path in (tmp_path / "faces").iterdir()) == ["1.jpg", "2.jpg"]
    assert list_sighting_ids(recognizer) == [1, 2, 3]
    group_path = save_image(tmp_path / "group.png", make_scene("Grace", "Eileen"))
    assert cli("forget", "--photo", group_path, "--yes").exit_code == 1
    assert cli("forget", "--photo", COLLINS, "--yes").stdout == "Erased 1 sighting.\n"
    assert "Nobody matches" in cli("forget", "--photo", COLLINS).stderr
    assert list_sighting_ids(recognizer) == [1, 2]


def test_change_during_the_prompt_is_listed_and_confirmed_again(store, cli, monkeypatch):
    enroll_person(store, "Ada")
    stdin = io.StringIO("y\nn\n")

    def read_response():
        insert_sighting(store, "Ada", started_at=datetime.now(UTC))
        return io.StringIO.readline(stdin)

    stdin.readline = read_response
    monkeypatch.setattr("sys.stdin", stdin)
    result = cli("forget", "Ada")
    assert "To erase: Ada, 1 sighting" in result.stderr
    assert (result.exit_code, len(cli("people", "--json").records)) == (1, 1)


def test_person_is_forgotten_although_a_model_is_missing(store, cli, monkeypatch):
    enroll_person(store, "Ada")
    insert_sighting(store)
    monkeypatch.delenv("STREAMREC_EMBEDDER", raising=False)
    with store.write_transaction() as db:
        db.execute("UPDATE state SET embedder = '/missing/model.onnx'")
    result = cli("forget", "Ada", "--yes")
    assert result.stdout == "Ada is forgotten.\n"
    assert "Unnamed sightings were not searched" in result.stderr


@pytest.mark.parametrize(
    "args",
    [[], ["Ada", "--sighting", 1], ["--sighting", 1, "--named-only"], ["Ada", "--exclude", 1]],
)
def test_forget_refuses_an_ambiguous_subject(store, cli, args):
    enroll_person(store, "Ada")
    assert cli("forget", *args, "--yes").exit_code == 2


@pytest.mark.parametrize("args", [["export", "Grace", "--output"], ["backup"]])
def test_output_is_private_and_replaces_no_file(recognizer, cli, database_path, tmp_path, args):
    recognizer.enroll("Grace", HOPPER)
    output_path = tmp_path / "output"
    assert cli(*args, output_path, "--json").records[0]["output"] == str(output_path)
    assert output_path.stat().st_mode & 0o777 == 0o600
    for path in (output_path, database_path):
        assert "already exists" in cli(*args, path).stderr
