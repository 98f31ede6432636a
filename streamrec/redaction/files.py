"""The entry point of redaction: from a recording or an image to its redacted copy."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from streamrec.capture.geometry import Geometry
from streamrec.capture.images import is_image_file
from streamrec.capture.video import is_live_source
from streamrec.core.output_files import create_output_file
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.settings import Settings
from streamrec.errors import UsageError
from streamrec.faces.detection.factory import create_detector
from streamrec.outputs.video.writer import check_video_suffix
from streamrec.recognition.engine import Engine
from streamrec.redaction.contact_sheet import ContactSheet
from streamrec.redaction.gallery import KeptGallery
from streamrec.redaction.images import ImageRedactor, check_image_suffix, write_image
from streamrec.redaction.recordings import RecordingRedactor
from streamrec.redaction.results import Redaction
from streamrec.store.people import get_person
from streamrec.values import PathArgument

_MIN_CONFIDENCE = 0.4
_MIN_BLAZEFACE_CONFIDENCE = 0.3


def create_kept_gallery(engine: Engine, keep: str | Iterable[str]) -> KeptGallery | None:
    """Return None if `keep` is empty. Raise `NotFoundError` for a name that is not enrolled."""
    names = [keep] if isinstance(keep, str) else keep
    enrolled_names = dict.fromkeys(get_person(engine.store, name).name for name in names)
    return KeptGallery(engine, enrolled_names) if enrolled_names else None


def redact_file(
    source: PathArgument,
    output: PathArgument,
    settings: Settings,
    gallery: KeptGallery | None = None,
    *,
    contact_sheet: PathArgument | None = None,
    rotate: int = 0,
    on_progress: ProgressCallback = ignore_progress,
) -> Redaction:
    """Write a copy of `source` in which only the people of `gallery` have a visible face.

    `settings` must be resolved. `rotate` is in degrees clockwise.
    """
    if is_live_source(source):
        raise UsageError("Redaction needs a file, not a camera or a stream; record it first.")
    source_path, output_path, geometry = Path(source), Path(output), Geometry(rotate)
    sheet_path = None if contact_sheet is None else Path(contact_sheet)
    _check_output_names(source_path, output_path, sheet_path)
    detector_path = settings.detector_path
    min_confidence = _MIN_CONFIDENCE if detector_path else _MIN_BLAZEFACE_CONFIDENCE
    detector = create_detector(detector_path, min_confidence=min_confidence, device=settings.device)
    with ExitStack() as exit_stack:
        temporary_sheet = sheet_path and exit_stack.enter_context(create_output_file(sheet_path))
        temporary_output = exit_stack.enter_context(create_output_file(output_path))
        redactor = (
            ImageRedactor(source_path, geometry)
            if is_image_file(source_path)
            else RecordingRedactor(source_path, geometry, on_progress)
        )
        tracks = redactor.find_tracks(detector, gallery)
        faces = [face for track in tracks for face in track.iter_faces()]
        sheet = ContactSheet(faces, redactor.frame_count) if sheet_path else None
        redactor.write_copy(temporary_output, tracks, sheet)
        if sheet and temporary_sheet:
            write_image(temporary_sheet, sheet.render_image())
    on_progress(1)
    found_names = {face.name for face in faces}
    return Redaction(
        output_path,
        tuple(sorted(faces, key=lambda face: face.start_s)),
        redactor.frame_count,
        tuple(name for name in (gallery.names if gallery else ()) if name not in found_names),
        redactor.error,
    )


def _check_output_names(source_path: Path, output_path: Path, sheet_path: Path | None) -> None:
    check_suffix = check_image_suffix if is_image_file(source_path) else check_video_suffix
    check_suffix(output_path)
    if sheet_path:
        check_image_suffix(sheet_path)
        if sheet_path.resolve() == output_path.resolve():
            raise UsageError(f"The output and the contact sheet are the same file, {output_path}.")
