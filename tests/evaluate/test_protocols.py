import sys


def test_wrong_path_count_is_a_usage_error(evaluate_command, lfw_directory):
    assert "takes LFW and PAIRS" in evaluate_command("view2", lfw_directory, expected_exit_code=2)


def test_gallery_classifier_on_pairs_is_a_usage_error(evaluate_command, lfw_directory):
    args = "view2", lfw_directory, lfw_directory / "pairs.txt", "--method=lbp+svm"
    assert "cannot score pairs" in evaluate_command(*args, expected_exit_code=2)


def test_report_does_not_overwrite_another_file(evaluate_command, lfw_directory, tmp_path):
    (tmp_path / "other.html").write_text("user content")
    stderr = evaluate_command("people", lfw_directory, "--report=other.html", expected_exit_code=1)
    assert "is not a report" in stderr
    assert (tmp_path / "other.html").read_text() == "user content"


def test_missing_scikit_learn_error_names_the_extra(evaluate_command, lfw_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert ".[evaluate]" in evaluate_command("people", lfw_directory, expected_exit_code=1)
