"""A ZIP archive of everything that is stored of one person, without anyone else's face."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import cv2
import numpy as np

from streamrec.core.chunk_buffer import ChunkBuffer
from streamrec.core.output_files import create_output_file
from streamrec.core.parallel import map_in_order
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.enrolment.similarity import (
    FaceVectors,
    get_thresholds,
    is_mismatch,
    load_enrolled_faces,
)
from streamrec.matching.projection import l2_normalize
from streamrec.outputs.spreadsheet import iter_sightings_csv
from streamrec.recognition.engine import Engine
from streamrec.records import record
from streamrec.store import clips, people, personal_data
from streamrec.store.columns import encode_sample
from streamrec.store.personal_data import StoredFaces, StoredSighting
from streamrec.values import FaceSample

type _Member = tuple[str, bytes]
"""A path in the archive, which contains only ids, and its content."""

_OUTLINE_SCALE = 1.1
_BACKGROUND_GRAY = 128
_README = """\
This archive has the data that a streamrec face recognition database stores of one person.

person.json           The name, the enrolled photos, alerts not yet delivered, and what is withheld
sightings.csv         When and where the person was identified, for a spreadsheet
sightings.json        The same, with the path of each recording
photos/ID-1.jpg       The face of an enrolled photo
sightings/ID-N.jpg    The faces that are stored of a sighting, unless they have expired
photos/ID.json and    The position, quality and landmarks of each face, and the numeric vectors
sightings/ID.json     by which it is compared with other faces

To protect other people, everything outside the outline of each face is gray. The export omits
faces that do not resemble the enrolled photos, video clips, and the images of undelivered alerts.
"""


@dataclass(frozen=True)
class ExportSummary:
    name: str
    photos: int
    sightings: int
    withheld_faces: tuple[int, ...]
    """The ids of the sightings with a face that is omitted as someone else's."""
    withheld_clips: tuple[int, ...]
    """The ids of the sightings that have a live clip. A clip can show other people."""


class PersonExport:
    """One archive, generated incrementally, so that the server needs no temporary file."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._store, self._extractor = engine.store, engine.extractor
        self._name = people.get_person(self._store, name).name
        self._index = personal_data.load_person_index(self._store, name)
        self._photos = people.list_photos(self._store, name)
        self._references = list(load_enrolled_faces(engine, self._name).values())
        self._clip_ids = clips.select_sightings_with_clips(self._store, self._index.sighting_ids)
        self._withheld_ids: list[int] = []
        self._sighting_count = 0

    def iter_chunks(self, on_progress: ProgressCallback = ignore_progress) -> Iterator[bytes]:
        stream = ChunkBuffer()
        with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for path, content in self._iter_members(on_progress):
                archive.writestr(path, content)
                yield stream.pop_bytes()
        yield stream.pop_bytes()

    def write_file(self, path: Path, on_progress: ProgressCallback) -> ExportSummary:
        """Write the archive to `path`, with mode 0600."""
        with (
            create_output_file(path, private=True) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            file.writelines(self.iter_chunks(on_progress))
        return ExportSummary(
            self._name,
            len(self._photos),
            self._sighting_count,
            tuple(self._withheld_ids),
            tuple(sorted(self._clip_ids)),
        )

    def _iter_members(self, on_progress: ProgressCallback) -> Iterator[_Member]:
        yield "README.txt", _README.encode()
        for photo in self._photos:
            faces = personal_data.load_photo(self._store, photo.id)
            yield from _encode_faces(f"photos/{photo.id}", faces)
        sightings, records, sighting_ids = [], [], self._index.sighting_ids
        for count, result in enumerate(map_in_order(self._load_sighting, sighting_ids), 1):
            on_progress(count / len(sighting_ids))
            if result is None:
                continue
            stored, own_faces = result
            sightings.append(sighting := stored.sighting)
            records.append(
                record(sighting)
                | {"recording_path": stored.recording_path}
                | {"named_manually": stored.is_named_manually}
            )
            if len(own_faces.samples) < len(stored.faces.samples):
                self._withheld_ids.append(sighting.id)
            yield from _encode_faces(f"sightings/{sighting.id}", own_faces)
        self._sighting_count = len(sightings)
        yield "sightings.csv", "".join(iter_sightings_csv(sightings)).encode()
        yield "sightings.json", _encode_json(records, indent=2)
        yield "person.json", _encode_json(self._describe_person(), indent=2)

    def _load_sighting(self, sighting_id: int) -> tuple[StoredSighting, StoredFaces] | None:
        """Return a sighting and the person's own faces in it.

        A name can be wrong, and a track can jump to another face.
        """
        stored = personal_data.load_sighting(self._store, self._index.person_id, sighting_id)
        if stored is None:
            return None
        samples = [sample for sample in stored.faces.samples if not self._is_other_face(sample)]
        is_complete = len(samples) == len(stored.faces.samples)
        return stored, StoredFaces(samples, stored.faces.vectors if is_complete else [])

    def _is_other_face(self, sample: FaceSample) -> bool:
        vectors = l2_normalize(self._extractor.extract_probe_features([sample]).sums)
        face = FaceVectors(vectors, self._extractor.get_band_index(sample), sample.quality)
        return is_mismatch(face, self._references, get_thresholds(self._extractor))

    def _describe_person(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "exported_at": datetime.now().astimezone().isoformat(timespec="seconds"),
            "photos": list(map(record, self._photos)),
            "sighting_count": self._sighting_count,
            "undelivered_alerts": self._index.alerts,
            "name_rejected_at": [time.isoformat() for time in self._index.rejection_times],
            "best_match_in_other_sightings": self._index.candidate_count,
            "sightings_with_withheld_faces": self._withheld_ids,
            "sightings_with_withheld_clips": sorted(self._clip_ids),
        }


def _encode_faces(stem: str, faces: StoredFaces) -> Iterator[_Member]:
    descriptions = []
    for number, sample in enumerate(faces.samples, 1):
        path = f"{stem}-{number}.jpg"
        yield path, encode_sample(_mask_surroundings(sample))["crop"]
        descriptions.append(
            {
                "image": path,
                "frame": sample.frame_index,
                "box": sample.box,
                "quality": round(sample.quality, 4),
                "landmarks": sample.landmarks.astype(float).round(2).tolist(),
            }
        )
    if descriptions:
        yield f"{stem}.json", _encode_json({"faces": descriptions, "vectors": faces.vectors})


def _mask_surroundings(sample: FaceSample) -> FaceSample:
    """Fill the crop outside the face's outline: its margin can contain an undetected face."""
    points = sample.landmarks[:, :2]
    center = points.mean(axis=0)
    outline = cv2.convexHull((center + _OUTLINE_SCALE * (points - center)).astype(np.int32))
    mask = np.zeros(sample.crop.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, outline, 1)
    return replace(sample, crop=np.where(mask[..., None], sample.crop, np.uint8(_BACKGROUND_GRAY)))


def _encode_json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode()
