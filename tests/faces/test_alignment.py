import cv2
import numpy as np

from streamrec.descriptors.bands import BANDS
from streamrec.faces.alignment import align_face, extract_gray_face
from streamrec.faces.finder import FaceFinder
from streamrec.faces.mesh import load_mesh_weights
from tests.support.scenes import crop_head


def align_largest_face(image):
    sample = FaceFinder().find_faces(image)[0]
    parameters = BANDS[0].descriptor_configs[0].alignment
    return align_face(*extract_gray_face(sample), load_mesh_weights().mean_face, parameters, 64)


def test_alignment_is_invariant_to_rotation_and_scale():
    upright = crop_head("Eileen", 300)
    rotated = cv2.warpAffine(upright, cv2.getRotationMatrix2D((140, 160), 25, 0.7), (300, 300))
    mated_correlation, non_mated_correlation = (
        np.corrcoef(align_largest_face(upright).ravel(), align_largest_face(image).ravel())[0, 1]
        for image in (rotated, crop_head("Grace", 300))
    )
    assert mated_correlation > 0.95
    assert non_mated_correlation < 0.7
