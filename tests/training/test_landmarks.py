import numpy as np

from streamrec.faces.finder import FaceFinder
from streamrec.faces.mesh import load_mesh_weights
from streamrec.training.corpus import iter_examples
from streamrec.training.landmarks import fit_mean_face
from tests.support.samples import get_orl_path
from tests.support.scenes import crop_head


def test_mean_face_and_mirror_indices_match_bundled_weights():
    photos = [("", get_orl_path(person, 1)) for person in range(1, 41)]
    meshes = [example.sample.landmarks for example in iter_examples(photos, 0)]
    meshes.append(FaceFinder().find_faces(crop_head("Grace"))[0].landmarks)
    fitted, bundled = fit_mean_face(np.array(meshes)), load_mesh_weights().mean_face
    assert np.mean(fitted.mirror == bundled.mirror) > 0.97
    assert np.abs(fitted.points - bundled.points).mean() < 0.05
