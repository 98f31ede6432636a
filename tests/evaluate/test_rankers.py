import numpy as np
import pytest

from streamrec.errors import UsageError
from streamrec.evaluate.methods import MATCHERS, Method
from streamrec.evaluate.rankers import LabeledFaces, fit_ranker
from tests.support.evaluation import read_orl_image

LANDMARKS = np.full((468, 2), 40, np.float32)


def load_faces(views, people=range(1, 21)):
    keys = [(person, view) for person in people for view in views]
    crops = [(read_orl_image(*key), LANDMARKS) for key in keys]
    return LabeledFaces([f"s{person}" for person, _ in keys], crops)


def compute_rank_1(method, gallery, training_set=None):
    score_probes = fit_ranker(Method.from_string(method), gallery, training_set or gallery)
    return np.mean(score_probes(load_faces([9]).crops).argmax(axis=1) == np.arange(20))


@pytest.mark.parametrize(
    "method",
    [
        *(f"scbp:cells=4+{matcher}" for matcher in MATCHERS),
        "lbp:radius=2,cells=4+nearest",
        "grab:windows=3-7,noise=2,overlap=centre,numbering=grab,anchor=9,cells=4+svm",
        "cbp:size=5,rho=0.8,cells=4+lra",
        "cbp:filters=ica,cells=4+lra",
        "HD-SCBP+lra",
    ],
)
def test_every_method_identifies_real_faces(method):
    assert compute_rank_1(method, load_faces([1, 2, 3, 4])) >= 0.75


def test_learned_metric_needs_a_training_set_with_one_photo_per_person():
    gallery, training_set = load_faces([1]), load_faces(range(1, 11), range(21, 41))
    assert compute_rank_1("scbp:cells=4+intersection", gallery) >= 0.6
    with pytest.raises(UsageError, match="training set"):
        compute_rank_1("scbp+csml", gallery)
    assert compute_rank_1("scbp:cells=2+csml", gallery, training_set) >= 0.5
