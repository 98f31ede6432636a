import pytest

from streamrec.store.integrity import check_integrity
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_frames


@pytest.mark.parametrize(
    ("table", "assignment"),
    [
        ("templates", "vectors = substr(vectors, 2)"),
        ("templates", "vectors = randomblob(length(vectors))"),
        ("templates", "vectors = zeroblob(length(vectors)), checksum = NULL"),
        ("sighting_evidence", "means = randomblob(length(means))"),
    ],
)
def test_damaged_vector_is_reported_and_rebuilt_after_prune(recognizer, table, assignment):
    recognizer.enroll("Grace", HOPPER)
    list(recognizer.watch(make_frames((1, "Grace"))))
    assert check_integrity(recognizer.store) == []
    with recognizer.store.write_transaction() as db:
        db.execute(f"UPDATE {table} SET {assignment}")
    (problem,) = check_integrity(recognizer.store)
    assert problem.startswith(f"{table} has damaged vectors in 1 ")
    recognizer.prune()
    assert [face.name for face in recognizer.identify(HOPPER)] == ["Grace"]
    assert check_integrity(recognizer.store) == []


def test_truncated_template_does_not_shift_later_templates(recognizer):
    recognizer.enroll("Grace", HOPPER)
    recognizer.enroll("Eileen", COLLINS)
    with recognizer.store.write_transaction() as db:
        db.execute("UPDATE templates SET vectors = x'00' WHERE photo_id = 1")
    assert [recognizer.identify(path)[0].name for path in (HOPPER, COLLINS)] == ["Grace", "Eileen"]


def test_truncated_crop_is_reported(recognizer):
    recognizer.enroll("Grace", HOPPER)
    with recognizer.store.write_transaction() as db:
        db.execute("UPDATE photos SET crop = substr(crop, 1, 100)")
    (problem,) = check_integrity(recognizer.store)
    assert problem.startswith("photos has damaged face samples")
