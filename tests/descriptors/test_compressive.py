import cv2
import numpy as np
import pytest

from streamrec.descriptors import (
    cbp,
    cbp_codes,
    cbp_mirror,
    eigenfilters,
    scbp,
    scbp_codes,
    scbp_mirror,
)
from streamrec.descriptors.filters import quantize_filters
from streamrec.errors import UsageError
from tests.support.samples import get_orl_path

FACE = cv2.imread(str(get_orl_path(1, 1)), cv2.IMREAD_GRAYSCALE)


def compute_reference_cbp(image, filters):
    """Return the codes and responses of the paper's algorithm 1, computed patch by patch."""
    size = filters.shape[1]
    shape = tuple(side - size + 1 for side in image.shape)
    codes, filtered = np.zeros(shape, int), np.zeros((len(filters), *shape))
    for v, u in np.ndindex(shape):
        patch = image[v : v + size, u : u + size].astype(float)
        filtered[:, v, u] = [np.sum(kernel * (patch - patch.mean())) for kernel in filters]
        codes[v, u] = sum(2**k for k, response in enumerate(filtered[:, v, u]) if response > 0)
    return codes, filtered


def compute_reference_scbp(grey, filters):
    """Return the codes of the paper's algorithm 2."""
    radius = filters.shape[1] // 2
    codes, filtered = compute_reference_cbp(np.pad(grey, 2 * radius, "reflect"), filters)
    second_layer = [compute_reference_cbp(response, filters)[0] for response in filtered]
    return np.array([codes[radius:-radius, radius:-radius], *second_layer])


@pytest.mark.parametrize(
    "filters", [None, eigenfilters(5, 0.8), np.random.default_rng(0).normal(size=(8, 3, 3))]
)
def test_codes_match_reference_implementation(filters):
    grey = FACE[40:64, 20:50]
    bank = quantize_filters(eigenfilters() if filters is None else filters)
    interior = np.s_[:, 1:-1, 1:-1]  # reflection causes ties on the outermost pixels
    is_equal = scbp_codes(grey, filters)[interior] == compute_reference_scbp(grey, bank)[interior]
    assert is_equal.mean() > 0.998  # the rest are ties, which the paper leaves to rounding
    assert np.array_equal(cbp_codes(grey, filters), scbp_codes(grey, filters)[:1])


def test_filter_quantization_changes_few_bits():
    grey = FACE[40:72, 20:52]
    changed_bits = (
        scbp_codes(grey) ^ compute_reference_scbp(grey, eigenfilters()).astype(np.uint8)
    )[:, 1:-1, 1:-1]
    assert np.unpackbits(changed_bits).sum() / (6 * changed_bits.size) < 0.003


@pytest.mark.parametrize("seed", range(30))
def test_the_fast_kernel_equals_the_general_path(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 150 if seed % 2 else 20, 2)
    # Black and white alone give the most ties and the largest sums.
    grey = rng.choice([0, 255] if seed % 3 else 256, shape).astype(np.uint8)
    assert np.array_equal(scbp_codes(grey), scbp_codes(grey, eigenfilters()))


def test_the_largest_response_fits_32_bits():
    assert 128 * np.abs(quantize_filters(eigenfilters())).sum(axis=(1, 2)).max() ** 2 < 2**31


def test_ramp_sets_edge_bit_and_ties_depend_on_image_half():
    ramp = np.tile(np.arange(20, dtype=np.uint8)[:, None], 8)  # brighter downwards
    downward_edge_and_bar, odd_in_x = 0b100010, 0b010101
    row = cbp_codes(ramp)[0, 10]
    assert row.tolist() == [downward_edge_and_bar] * 4 + [downward_edge_and_bar | odd_in_x] * 4


@pytest.mark.parametrize("filters", [None, eigenfilters(13)])
def test_mirror_is_exact_in_constant_regions(filters):
    grey = FACE[:, 6:86].copy()
    grey[:30] = 200
    for compute_histograms, mirror in ((scbp, scbp_mirror(filters)), (cbp, cbp_mirror(filters))):
        expected = compute_histograms(grey[:, ::-1], filters=filters)
        assert np.array_equal(mirror(compute_histograms(grey, filters=filters)), expected)


def test_scbp_is_invariant_to_brightness_and_contrast():
    assert np.array_equal(scbp(FACE // 4), scbp(FACE // 4 * 3 + 20))


def test_dimensions_match_paper():
    assert (cbp(FACE).size, scbp(FACE).size) == (16_384, 28_672)


def test_eigenfilters_are_components_2_3_4_6_7_8():
    points = np.array(list(np.ndindex(7, 7)))
    covariance = 0.95 ** np.linalg.norm(points[:, None] - points, axis=2)
    variances = np.linalg.eigvalsh(covariance)[::-1][[1, 2, 3, 5, 6, 7]]
    vectors = eigenfilters().reshape(6, -1)
    assert variances == pytest.approx([2.175, 2.175, 0.560, 0.365, 0.211, 0.211], abs=1e-3)
    assert np.allclose(vectors @ covariance, variances[:, None] * vectors)
    assert np.allclose(vectors @ vectors.T, np.eye(6))


def test_eigenfilter_rotation_and_sign_are_fixed():
    assert quantize_filters(eigenfilters())[:, 0, :3].tolist() == [
        [-90, -69, -38],
        [-90, -102, -109],
        [122, 109, 64],
        [0, 55, 110],
        [-125, -109, -61],
        [-125, -50, 53],
    ]


@pytest.mark.parametrize(
    ("invalid_call", "expected_message"),
    [
        (lambda: scbp(np.zeros((9, 9, 3), np.uint8)), "grey"),
        (lambda: scbp(FACE / 255), "uint8"),
        (lambda: scbp(FACE[:0]), "no pixels"),
        (lambda: eigenfilters(4), "odd"),
        (lambda: eigenfilters(7, 1.0), "rho"),
        (lambda: cbp(FACE, filters=np.ones((2, 3, 3))), "constant"),
        (lambda: cbp(FACE, filters=np.ones((9, 3, 3))), "at most 8"),
        (lambda: scbp_mirror(np.arange(9.0).reshape(1, 3, 3)), "even or odd"),
    ],
)
def test_invalid_arguments_are_rejected(invalid_call, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        invalid_call()
