import os
import re
import shutil

from tests.support.samples import HOPPER
from tests.support.scenes import crop_head, make_scene, save_image


def test_compare_prints_a_verdict_and_creates_no_database(cli, tmp_path, database_path):
    grace, eileen = (save_image(tmp_path / f"{n}.png", crop_head(n)) for n in ("Grace", "Eileen"))
    assert cli("compare", HOPPER, grace).stdout.startswith("Same person: score 0.")
    result = cli("compare", HOPPER, eileen)
    assert result.exit_code == 0 and result.stdout.startswith("No match")
    (default,) = cli("compare", HOPPER, grace, "--json").records
    (strict,) = cli("compare", HOPPER, grace, "--json", "--false-match-rate", 1e-5).records
    assert list(default) == ["same", "score", "threshold", "box_a", "box_b"]
    assert strict["threshold"] > default["threshold"]
    assert not database_path.exists()


def test_error_for_several_faces_gives_flags_that_select_each(cli, tmp_path):
    group = save_image(tmp_path / "group.png", make_scene("Eileen", "Grace"))
    result = cli("compare", HOPPER, group)
    assert result.exit_code == 1 and result.stderr.startswith(f"{group}: 2 faces")
    flags = re.findall(r"--box-b=[\d,]+", result.stderr)
    verdicts = [cli("compare", HOPPER, group, flag, "--json").records[0]["same"] for flag in flags]
    assert verdicts == [False, True]
    assert cli("compare", HOPPER, group, "--box-b=x").stderr.startswith("--box-b must be")


def test_image_without_a_face_fails_compare_but_not_detect(cli, tmp_path):
    wall = save_image(tmp_path / "wall.png", make_scene())
    result = cli("compare", wall, HOPPER)
    assert (result.exit_code, result.stderr) == (1, f"{wall}: no face detected.\n")
    assert "(no face)" in cli("detect", wall).stdout
    (face,) = cli("detect", HOPPER, "--json").records
    assert list(face) == ["box", "confidence", "landmarks", "embedding", "model_id"]


def test_image_path_can_have_any_bytes(cli, tmp_path):
    path = shutil.copy(HOPPER, tmp_path / os.fsdecode(b"Jos\xe9.jpg"))
    assert cli("compare", path, path, "--json").records[0]["same"]
    assert len(cli("detect", path, "--json").records) == 1
