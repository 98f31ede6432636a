import numpy as np
import pytest

from streamrec.errors import SourceError
from streamrec.evaluate.datasets import read_lfw610, read_pairs, read_people, sample_pairs
from tests.support.samples import RESEARCH_DIRECTORY, needs_research_data

VALID_CSV = "a b.jpg,Zoë.JPG,1\n" * 10 + "a b.jpg,c.png,0\n" * 10


def parse_pairs(directory, text):
    for name in ("a b.jpg", "Zoë.JPG", "c.png"):
        (directory / name).touch()
    (directory / "pairs.csv").write_bytes(text.encode())
    return read_pairs(directory / "pairs.csv")


@pytest.mark.parametrize(
    "text",
    [
        VALID_CSV,
        VALID_CSV.replace(",1", ",1.0").replace(",0", ",-1"),
        "\ufeffMy pairs;;\r\nFirst;Second;Same\r\n;;\r\n" + VALID_CSV.replace(",", ";"),
        VALID_CSV.replace(",", "\t").replace("1", "TRUE").replace("0", "no"),
        '1, "a b.jpg", Zoë.JPG\n' * 10 + '0, "a b.jpg", c.png, a note\n' * 10,
    ],
)
def test_read_pairs_accepts_spreadsheet_dialects(tmp_path, text):
    pairs = parse_pairs(tmp_path, text)
    assert [path.name for path in pairs.paths] == ["a b.jpg", "Zoë.JPG", "c.png"]
    assert pairs.indices.tolist() == [[0, 1]] * 10 + [[0, 2]] * 10
    assert pairs.is_mated.tolist() == [True] * 10 + [False] * 10
    assert pairs.fold_indices.tolist() == [*range(10)] * 2


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("c.png,c.png,maybe\n" + VALID_CSV, "line 1 must contain"),
        (VALID_CSV + "c.png,c.png,1,0\n", "line 21 must contain"),
        (VALID_CSV + "c.png,missing.png,1\n", "missing.png does not exist"),
        ("c.png,c.png,1\n", "at least 10"),
    ],
)
def test_read_pairs_rejects_invalid_lists(tmp_path, text, expected_message):
    with pytest.raises(SourceError, match=expected_message):
        parse_pairs(tmp_path, text)


def test_read_pairs_resolves_paths_in_another_unicode_normal_form(tmp_path):
    pairs = parse_pairs(tmp_path, VALID_CSV.replace("ë", "e\u0308"))
    assert all(path.is_file() for path in pairs.paths)


def test_read_people_rejects_an_empty_path(tmp_path):
    (tmp_path / "list.csv").write_text("name,path\nAda,\n")
    with pytest.raises(SourceError, match="line 2"):
        read_people(tmp_path / "list.csv")


@pytest.mark.parametrize("seed", range(5))
def test_sampled_pairs_have_correct_labels(seed):
    names = np.random.default_rng(seed).integers(0, 12, 60).astype(str)
    pairs, is_mated = sample_pairs(names, 50)
    assert np.array_equal(names[pairs[:, 0]] == names[pairs[:, 1]], is_mated)
    assert (is_mated.sum(), len(is_mated)) == (50, 100)
    assert (pairs[:, 0] != pairs[:, 1]).all()


@needs_research_data
def test_lfw_splits_match_the_published_protocols():
    gallery, probes = read_lfw610(RESEARCH_DIRECTORY / "data/lfw")
    assert (len(gallery), len(probes)) == (1830, 610)
    pairs = read_pairs(RESEARCH_DIRECTORY / "data/lfw-pairs.txt", RESEARCH_DIRECTORY / "data/lfw")
    assert np.array_equal(pairs.fold_indices, np.arange(6000) // 600)
    assert np.array_equal(pairs.is_mated, np.arange(6000) % 600 < 300)
