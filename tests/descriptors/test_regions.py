import cv2
import numpy as np
import pytest

from streamrec.descriptors import grab, grab_codes, grab_mirror, lbp, lbp_codes
from streamrec.errors import UsageError
from tests.support.samples import get_orl_path

FACE = cv2.imread(str(get_orl_path(2, 1)), cv2.IMREAD_GRAYSCALE)[:, 6:86]
CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
FIGURE_3 = {"ring": [1, 2, 3, 4, 5, 6, 7, 8], "grab": [1, 2, 4, 6, 8, 7, 5, 3]}


def compute_reference_grab(grey, size, offset, noise, numbering):
    """Return the labels of section 2 of the paper, computed pixel by pixel."""

    def pack_bits(bits):
        return sum(
            bit << (position - 1) for bit, position in zip(bits, FIGURE_3[numbering], strict=True)
        )

    def sum_window(y, x):
        return int(padded[y - size // 2 :, x - size // 2 :][:size, :size].sum())

    padded = np.pad(grey, 30, "reflect")
    uniform_patterns = [bits for bits in np.ndindex((2,) * 8) if sum(np.roll(bits, 1) != bits) <= 2]
    uniform_codes = sorted(map(pack_bits, uniform_patterns))
    labels = np.zeros(grey.shape, int)
    for y, x in np.ndindex(grey.shape):
        neighbor_sums = [
            sum_window(30 + y + dy * offset, 30 + x + dx * offset) for dy, dx in CLOCKWISE
        ]
        code = pack_bits(
            [
                (window_sum - sum_window(30 + y, 30 + x)) / size**2 > noise / size
                for window_sum in neighbor_sums
            ]
        )
        labels[y, x] = uniform_codes.index(code) if code in uniform_codes else 58
    return labels


@pytest.mark.parametrize("seed", range(12))
def test_codes_match_reference_implementation(seed):
    rng = np.random.default_rng(seed)
    grey = FACE[40:, 20:][: rng.integers(2, 16), : rng.integers(2, 40)]
    windows = rng.choice([1, 3, 5, 9, 19], 2, replace=False).tolist()
    noise = [0, 1, 2.5][seed % 3]
    overlap, numbering = ["edge", "centre"][seed % 2], ["ring", "grab"][seed // 6]
    codes = grab_codes(grey, windows, noise=noise, overlap=overlap, numbering=numbering)
    for size, actual in zip(windows, codes, strict=True):
        offset = max(1, size - 1 if overlap == "edge" else (size - 1) // 2)
        assert np.array_equal(actual, compute_reference_grab(grey, size, offset, noise, numbering))


@pytest.mark.parametrize(
    ("rows", "expected_label"),
    [
        ([[5, 5, 5], [5, 5, 5], [5, 5, 5]], 0),  # equal is not brighter
        ([[9, 9, 0], [0, 5, 0], [0, 0, 0]], 3),  # 0b11 follows 0, 1 and 2
        ([[9, 9, 9], [0, 5, 0], [0, 0, 0]], 6),  # 0b111 follows 0, 1, 2, 3, 4 and 6
        ([[9, 9, 9], [9, 5, 9], [9, 9, 9]], 57),
        ([[9, 0, 9], [0, 5, 0], [0, 0, 0]], 58),  # four transitions neighbor_sums the ring
    ],
)
def test_lbp_labels_of_known_patches(rows, expected_label):
    assert lbp_codes(np.array(rows, np.uint8))[0, 1, 1] == expected_label


def test_lbp_reads_single_pixels_at_its_radius():
    assert np.array_equal(
        lbp_codes(FACE[:9], 2)[0], compute_reference_grab(FACE[:9], 1, 2, 0, "ring")
    )


def test_threshold_suppresses_noise():
    noisy_image = np.random.default_rng(0).normal(100, 2, (40, 40)).astype(np.uint8)
    assert (grab_codes(noisy_image, noise=0) == 0).mean() < 0.3
    assert (grab_codes(noisy_image, noise=12) == 0).mean() > 0.99


def test_numbering_only_permutes_bins():
    ring_order, grab_order = grab(FACE), grab(FACE, numbering="grab")
    assert not np.array_equal(ring_order, grab_order)
    assert np.array_equal(np.sort(ring_order), np.sort(grab_order))


def test_anchored_codes_are_rotation_invariant():
    def compute_agreement(**options):
        rotated = grab_codes(np.rot90(FACE), (3, 5), **options)
        return np.mean(np.rot90(grab_codes(FACE, (3, 5), **options), axes=(1, 2)) == rotated)

    assert compute_agreement(anchor=9) > 0.95  # all but ties between the anchor's neighbours
    assert compute_agreement() < 0.3


@pytest.mark.parametrize("numbering", ["ring", "grab"])
def test_the_mirror_is_exact(numbering):
    mirrored = grab_mirror(4, numbering)(grab(FACE, numbering=numbering))
    assert np.array_equal(mirrored, grab(FACE[:, ::-1], numbering=numbering))
    assert np.array_equal(grab_mirror(1)(lbp(FACE)), lbp(FACE[:, ::-1]))


def test_integral_image_overflow_does_not_affect_codes():
    bright = np.random.default_rng(0).integers(250, 256, (3000, 3000), np.uint8)
    corner = grab_codes(bright[-40:, -40:], (5,))
    assert np.array_equal(grab_codes(bright, (5,))[:, -20:, -20:], corner[:, -20:, -20:])


@pytest.mark.parametrize(
    "options",
    [
        {"windows": ()},
        {"windows": (4,)},
        {"anchor": 9},
        {"noise": -1},
        {"overlap": "far"},
        {"numbering": "odd"},
    ],
)
def test_error_message_names_invalid_option(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        grab(FACE, **options)
