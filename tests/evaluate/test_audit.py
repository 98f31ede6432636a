import shutil

import cv2

import streamrec
from streamrec.cli import run_command
from tests.support.evaluation import get_lfw_path, parse_html_elements, select_values
from tests.support.samples import get_orl_path


def test_correctly_labeled_photos_give_good_rates_and_no_findings(evaluate_command, lfw_directory):
    records = evaluate_command("people", lfw_directory)
    assert select_values(records, "named right")["streamrec", "own size"] >= 80
    assert select_values(records, "strangers named")["streamrec", "own size"] <= 10
    assert [record for record in records if "kind" in record] == []


def test_injected_errors_are_reported(evaluate_command, lfw_directory, tmp_path):
    directory = shutil.copytree(lfw_directory, tmp_path / "people")
    (directory / get_lfw_path(1, 1)).rename(directory / "s2/mislabeled.jpg")
    shutil.copy(get_orl_path(30, 1), directory / "s3/outlier.pgm")
    resized = cv2.resize(cv2.imread(str(directory / get_lfw_path(4, 1))), None, fx=0.9, fy=0.9)
    cv2.imwrite(str(directory / "s4/resized.jpg"), resized)
    (directory / "<b>$x").mkdir()
    for view in (6, 7):
        shutil.copy(get_orl_path(6, view), directory / "<b>$x")
    findings = [record for record in evaluate_command("people", directory) if "kind" in record]
    assert {(finding["kind"], *sorted(finding["names"])) for finding in findings} == {
        ("mislabelled", "s1", "s2"),
        ("unlike", "s3", "s3"),
        ("duplicate", "s4", "s4"),
        ("same-person", "<b>$x", "s6"),
    }
    assert "b" not in {tag for tag, _ in parse_html_elements(tmp_path / "evaluation.html")}


def test_gallery_audit_prints_a_table(lfw_directory, tmp_path, capsys):
    with streamrec.open(tmp_path / "faces.db") as recognizer:
        recognizer.enroll("Ada", lfw_directory / "s1")
    args = ["evaluate", f"--db={tmp_path}/faces.db", f"--report={tmp_path}/report.html"]
    assert run_command(args) == 0
    stdout, stderr = capsys.readouterr()
    assert "named right" in stdout and "strangers named" not in stdout
    assert "needs two or more people" in stderr


def test_unreadable_photo_is_reported_and_skipped(evaluate_command, lfw_directory, tmp_path):
    directory = shutil.copytree(lfw_directory / "s1", tmp_path / "people/s1")
    (directory / "truncated.jpg").write_bytes(b"\xff\xd8")
    assert "truncated.jpg is" in evaluate_command("people", "people", expected_exit_code=1)
    assert (tmp_path / "evaluation.html").exists()
