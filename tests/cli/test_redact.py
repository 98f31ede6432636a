from streamrec.capture.images import read_image
from tests.support.scenes import crop_head, make_scene, save_image, write_clip


def test_redact_without_keep_needs_no_database(cli, tmp_path, database_path):
    source = save_image(tmp_path / "in.jpg", make_scene("Grace"))
    result = cli("redact", source, "--output", tmp_path / "out.jpg")
    assert result.exit_code == 0
    assert "hidden" in result.stdout and "0 left visible" in result.stderr
    assert not database_path.exists()


def test_redact_reports_faces_and_absent_people(cli, recognizer, tmp_path):
    for name in ("Grace", "Eileen"):
        recognizer.enroll(name, [crop_head(name)])
    source, sheet_path = write_clip(tmp_path / "in.mp4", (0.5, "Grace")), tmp_path / "sheet.png"
    options = ["--keep", "Grace", "--keep", "Eileen", "--contact-sheet", sheet_path, "--json"]
    result = cli("redact", source, "--output", tmp_path / "out.mp4", *options)
    assert [(face["name"], face["hidden"]) for face in result.records] == [("Grace", False)]
    assert "Eileen was not recognised" in result.stderr
    assert read_image(sheet_path).shape[1] == 1920
