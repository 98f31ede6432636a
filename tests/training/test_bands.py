import shutil

import numpy as np

from tests.support.samples import get_orl_path


def make_photo_directory(root, people, views):
    for person in people:
        (root / f"p{person}").mkdir(parents=True)
        for view in views:
            shutil.copy(get_orl_path(person, view), root / f"p{person}")
    return root


def test_gallery_is_rebuilt_for_weights_trained_on_other_people(cli, tmp_path):
    weights, probes = tmp_path / "site.npz", [get_orl_path(person, 2) for person in range(2, 10)]
    cli("enroll", "--folder", make_photo_directory(tmp_path / "gallery", range(2, 7), [1]))
    bundled = cli("identify", "--json", *probes).records
    training_directory = make_photo_directory(tmp_path / "training", range(21, 33), [1, 2, 3])
    result = cli("train", training_directory, "--output", weights)
    assert (result.exit_code, "36 photos of 12 people" in result.stderr) == (0, True)
    trained = cli("identify", "--json", "--weights", weights, *probes).records
    assert [face["name"] for face in trained] == [f"p{n}" for n in range(2, 7)] + [None] * 3
    assert [face["score"] for face in trained] != [face["score"] for face in bundled]
    assert cli("identify", "--json", *probes).records == bundled


def test_too_few_people_existing_output_and_invalid_weights_are_rejected(cli, tmp_path):
    directory = make_photo_directory(tmp_path / "training", [1, 2], [1, 2])
    weights = tmp_path / "site.npz"
    assert "needs 10 people" in cli("train", directory, "--output", weights).stderr
    np.savez(weights, other=np.zeros(3))
    assert "exists already" in cli("train", directory, "--output", weights).stderr
    result = cli("enroll", "Ada", get_orl_path(1, 1), "--weights", weights)
    assert (result.exit_code, "not made by `streamrec train`" in result.stderr) == (1, True)
