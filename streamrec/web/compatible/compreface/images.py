"""The routes that analyze an image without storing it."""

from collections.abc import Iterable
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from streamrec.capture.images import read_image
from streamrec.recognition.identification import MAX_CANDIDATE_COUNT
from streamrec.recognizer import Recognizer
from streamrec.records import record
from streamrec.values import DetectedFace, Face, Image
from streamrec.web.compatible.compreface.errors import create_no_face_error
from streamrec.web.compatible.compreface.fields import (
    IMAGE_DEPENDENCIES,
    ImageField,
    require_fields,
)
from streamrec.web.compatible.compreface.image_ids import require_photo
from streamrec.web.compatible.results import compute_confidence, format_corners
from streamrec.web.dependencies import RecognizerDependency
from streamrec.web.schemas import RequestBody

router = APIRouter(dependencies=IMAGE_DEPENDENCIES)


class _Options(RequestBody):
    limit: int = Field(0, ge=0)
    det_prob_threshold: float = Field(0, ge=0, le=1)
    face_plugins: str = ""
    """Separated by commas. Those that we lack are ignored, as is Double Take's `undefined`."""
    status: bool = False
    prediction_count: int = Field(1, ge=-1)
    """0 and -1 select all. It applies only to recognition, but clients send it to every service."""
    detect_faces: bool = True
    """False declares that the image is a face crop. The detector also finds those."""

    def has_plugin(self, name: str) -> bool:
        return name in map(str.strip, self.face_plugins.split(","))


class _FileFields(_Options):
    file: ImageField


class _PairFields(_Options):
    source_image: ImageField
    target_image: ImageField


_FileDependency = Annotated[_FileFields, require_fields(_FileFields)]


@router.post("/recognition/recognize")
def recognize_faces(fields: _FileDependency, recognizer: RecognizerDependency) -> Response:
    image, top = read_image(fields.file), fields.prediction_count
    top = top if 0 < top < MAX_CANDIDATE_COUNT else MAX_CANDIDATE_COUNT
    faces = {face.detection: face for face in recognizer.identify(image, top=top) if face.detection}
    results = [
        _format_face(detection, image, fields) | {"subjects": _format_subjects(faces[detection])}
        for detection in _filter_faces(faces, fields)
    ]
    return JSONResponse({"result": results} | _format_status(recognizer, fields))


@router.post("/detection/detect")
def detect_faces(fields: _FileDependency, recognizer: RecognizerDependency) -> Response:
    image = read_image(fields.file)
    faces = recognizer.detect_faces(image, embed=fields.has_plugin("calculator"))
    results = [_format_face(face, image, fields) for face in _filter_faces(faces, fields)]
    return JSONResponse({"result": results} | _format_status(recognizer, fields))


@router.post("/verification/verify")
def verify_images(
    fields: Annotated[_PairFields, require_fields(_PairFields)], recognizer: RecognizerDependency
) -> Response:
    source_image = read_image(fields.source_image)
    (reference,) = _filter_faces(
        [recognizer.select_face(source_image, label="source_image")], fields
    )
    result = {
        "source_image_face": _format_face(reference, source_image, fields),
        "face_matches": _compare_with_reference(recognizer, reference, fields.target_image, fields),
    }
    return JSONResponse({"result": [result | _format_status(recognizer, fields)]})


@router.post("/recognition/faces/{image_id}/verify")
def verify_enrolled_photo(
    image_id: UUID, fields: _FileDependency, recognizer: RecognizerDependency
) -> Response:
    photo_id, name = require_photo(recognizer, image_id)
    reference = recognizer.select_face(recognizer.photo(photo_id), face="center")
    matches = _compare_with_reference(recognizer, reference, fields.file, fields)
    results = [match | {"subject": name} for match in matches]
    return JSONResponse({"result": results} | _format_status(recognizer, fields))


def _compare_with_reference(
    recognizer: Recognizer, reference: DetectedFace, photo: bytes, options: _Options
) -> list[dict[str, Any]]:
    image, results = read_image(photo), []
    for face in _filter_faces(recognizer.detect_faces(image), options):
        comparison = recognizer.compare_faces(reference, face)
        similarity = compute_confidence(comparison.score, comparison.same)
        results.append(_format_face(face, image, options) | {"similarity": similarity})
    return results


def _filter_faces(faces: Iterable[DetectedFace], options: _Options) -> list[DetectedFace]:
    """Apply `det_prob_threshold` and `limit`. An empty result is an error in CompreFace."""
    min_probability = options.det_prob_threshold
    accepted = [face for face in faces if compute_confidence(face.confidence) >= min_probability]
    if not accepted:
        raise create_no_face_error()
    return accepted[: options.limit or None]


def _format_face(face: DetectedFace, image: Image, options: _Options) -> dict[str, Any]:
    probability = compute_confidence(face.confidence)
    result: dict[str, Any] = {
        "box": {"probability": probability, **format_corners(face.box, image.shape)}
    }
    if options.has_plugin("landmarks"):
        result["landmarks"] = [[round(x), round(y)] for x, y in face.landmarks]
    if options.has_plugin("calculator"):
        result["embedding"] = record(face)["embedding"]
    return result


def _format_subjects(face: Face) -> list[dict[str, Any]]:
    similarities = {
        candidate.name: compute_confidence(candidate.score, candidate.name == face.name)
        for candidate in face.candidates or ()
    }
    return [
        {"subject": name, "similarity": similarity}
        for name, similarity in sorted(similarities.items(), key=lambda item: -item[1])
    ]


def _format_status(recognizer: Recognizer, options: _Options) -> dict[str, Any]:
    if not options.status:
        return {}
    detector = recognizer.prepare().detector
    return {"plugins_versions": {"detector": f"streamrec.{detector}", "calculator": "streamrec"}}
