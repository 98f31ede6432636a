"""Rank-1 accuracy on LFW610, with the probes downscaled to each width and matched in each band.

    uv run scripts/ablate_bands.py LFW_DIRECTORY

The band limits are correct if the band that streamrec selects, marked *, is about the best of its
row. Takes about a minute.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streamrec.capture.images import read_image
from streamrec.core.parallel import map_in_order
from streamrec.core.settings import Settings
from streamrec.faces.finder import FaceFinder
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.gallery import Gallery
from streamrec.training.corpus import find_central_face
from streamrec.values import FaceSample

WIDTHS_PX = (10, 13, 16, 20, 24, 28, 36, 46, 54, 70, 98)
LFW_FACE_WIDTH_PX = 98


def extract_scaled_sample(finder: FaceFinder, width_px: int, path: Path) -> FaceSample | None:
    scale = width_px / LFW_FACE_WIDTH_PX
    image = cv2.resize(read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return find_central_face(finder, image)


def find_nearest_person(
    extractor: FeatureExtractor, gallery: Gallery, band_index: int, sample: FaceSample | None
) -> int:
    """Return the gallery row nearest to `sample` in the given band, or -1 without a sample."""
    if sample is None:
        return -1
    box = sample.box._replace(w=extractor.bands[band_index].typical_px)  # selects the band
    probe = extractor.extract_probe_features([replace(sample, box=box)])
    return int(gallery.compute_similarities(band_index, probe.sums[band_index]).argmax())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    directories = sorted(parser.parse_args().lfw.iterdir())
    photo_lists = (sorted(directory.glob("*.jpg")) for directory in directories)
    people = [photos for photos in photo_lists if len(photos) >= 4]
    finder, extractor = FaceFinder(), FeatureExtractor(Settings())
    gallery_paths = [photo for photos in people for photo in photos[:3]]
    probe_paths = [photos[3] for photos in people]
    samples = map_in_order(partial(extract_scaled_sample, finder, LFW_FACE_WIDTH_PX), gallery_paths)
    templates = np.array([extractor.extract_templates(sample) for sample in samples])
    gallery = Gallery.from_templates([path.parent.name for path in gallery_paths], templates)

    print("| Face width |", " | ".join(band.name for band in extractor.bands), "|")
    for width_px in WIDTHS_PX:
        probes = list(map_in_order(partial(extract_scaled_sample, finder, width_px), probe_paths))
        cells, selected_index = [], sum(width_px < band.min_px for band in extractor.bands)
        for band_index in range(len(extractor.bands)):
            predictions = list(
                map_in_order(partial(find_nearest_person, extractor, gallery, band_index), probes)
            )
            accuracy_percent = 100 * np.mean(np.equal(predictions, range(len(people))))
            cells.append(f"{accuracy_percent:.1f}{'*' * (band_index == selected_index)}")
        print(f"| {width_px} px |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
