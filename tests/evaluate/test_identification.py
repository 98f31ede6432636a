import cv2
import numpy as np

from tests.support.evaluation import PEOPLE, get_lfw_path, parse_html_elements, select_values


def test_lfw610_measures_five_scales_and_writes_a_report(evaluate_command, lfw_directory, tmp_path):
    methods = ["--method", "streamrec", "--method", "grab+svm"]
    records = evaluate_command("lfw610", lfw_directory, *methods)
    rank_1 = select_values(records, "rank-1")
    assert len(rank_1) == 10
    assert min(rank_1["streamrec", "100%"], rank_1["grab+svm", "100%"]) >= 90
    assert rank_1["streamrec", "10%"] < rank_1["streamrec", "100%"]
    assert all(record["paper"] is None for record in records)  # the dataset is not LFW
    elements = parse_html_elements(tmp_path / "evaluation.html")
    images = [attributes for tag, attributes in elements if tag == "img"]
    assert {image["alt"].split(":")[0] for image in images} == {
        "Accuracy against face size",
        "Rank curve",
        "ROC",
        "Names against false names",
    }
    assert all(image["src"].startswith("data:") for image in images)


def test_degraded_measures_every_level(evaluate_command, lfw_directory):
    methods = ["--method=streamrec", "--method=scbp+lra", "--method=lbp+lra"]
    rank_1 = select_values(evaluate_command("degraded", lfw_directory, *methods), "rank-1")
    assert len(rank_1) == 3 * 18
    assert rank_1["scbp+lra", "resolution 1/5"] > rank_1["lbp+lra", "resolution 1/5"]
    assert rank_1["streamrec", "JPEG 30"] >= 90


def test_probe_without_a_face_counts_as_an_error(evaluate_command, lfw_directory, tmp_path):
    cv2.imwrite("blank.png", np.zeros((99, 99), np.uint8))
    for name, view, people in (("fa", 1, PEOPLE[:9]), ("fb", 1, [1, 2, 3, 10]), ("fc", 2, PEOPLE)):
        rows = [f"s{person},{lfw_directory / get_lfw_path(person, view)}\n" for person in people]
        if name == "fb":
            rows.append("s4,blank.png\n")
        (tmp_path / f"{name}.csv").write_text("".join(["name,path\n", *rows]))
    methods = ["--method=papers", "--method=streamrec"]
    records = evaluate_command("lists", "fa.csv", "fb.csv", "fc.csv", *methods)
    rank_1 = select_values(records, "rank-1")
    assert {value for (_, condition), value in rank_1.items() if condition == "fb"} == {75}
    assert rank_1["streamrec", "fc"] > 85
