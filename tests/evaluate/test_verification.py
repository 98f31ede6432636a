from dataclasses import replace

import numpy as np
import pytest

from streamrec.core.settings import Settings
from streamrec.descriptors.bands import BANDS
from streamrec.evaluate import product
from streamrec.evaluate.datasets import read_pairs
from streamrec.evaluate.methods import Method
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.verification import evaluate_pairs
from tests.support.evaluation import select_values


@pytest.fixture
def pair_list(lfw_directory):
    return read_pairs(lfw_directory / "pairs.txt", lfw_directory)


def test_pairs_protocol_evaluates_a_csv_list(evaluate_command, pair_list, tmp_path):
    rows = zip(np.array(pair_list.paths)[pair_list.indices], pair_list.is_mated, strict=True)
    (tmp_path / "pairs.csv").write_text("".join(f"{a},{b},{label}\n" for (a, b), label in rows))
    methods = ["--method=streamrec", "--method=cbp:cells=4+intersection"]
    accuracy = select_values(evaluate_command("pairs", "pairs.csv", *methods), "accuracy")
    assert accuracy["streamrec", "pairs"] >= 90
    assert accuracy["cbp:cells=4+intersection", "pairs"] >= 70


def test_view2_reads_no_shipped_projection(pair_list, tmp_path, monkeypatch):
    # A coarse grid keeps the ten fits fast.
    configs = tuple(replace(config, grid_size=4) for config in BANDS[0].descriptor_configs)
    monkeypatch.setattr(product, "BANDS", [replace(BANDS[0], descriptor_configs=configs)])
    settings = Settings(weights=tmp_path / "missing.npz")
    result = evaluate_pairs(pair_list, [settings], Photos(), is_view2=True)
    assert result.measurements[0].value >= 85


def test_test_labels_do_not_leak_into_training(pair_list):
    """A metric trained on the test pairs would stay accurate with shuffled labels."""
    methods, photos = [Method.from_string("scbp+sub-sml")], Photos()
    assert evaluate_pairs(pair_list, methods, photos).measurements[0].value >= 80
    shuffled = replace(pair_list, is_mated=np.random.default_rng(0).permutation(pair_list.is_mated))
    assert evaluate_pairs(shuffled, methods, photos).measurements[0].value < 65
