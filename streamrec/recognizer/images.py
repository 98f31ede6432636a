"""The methods of `Recognizer` that process still images."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from streamrec.core.dependencies import translate_import_errors
from streamrec.core.settings import ChannelOrder
from streamrec.enrolment.options import FaceChoice
from streamrec.recognizer.base import RecognizerBase
from streamrec.values import Box, Comparison, DetectedFace, Face

if TYPE_CHECKING:
    from streamrec.capture.images import ImageSource
    from streamrec.comparison.pairs import FaceSource
    from streamrec.recognition.identification import IdentificationResult


class ImageMethods(RecognizerBase):
    def identify(self, photo: ImageSource, *, top: int | None = None) -> list[Face]:
        """Return the faces in an image, largest first, with `top` candidates each. Logs none."""
        engine = self._get_engine()
        with translate_import_errors():
            from streamrec.recognition.identification import identify_image
        return identify_image(engine, photo, engine.get_snapshot().matcher, top)

    def identify_all(
        self, photos: Iterable[ImageSource], *, top: int | None = None
    ) -> Iterator[IdentificationResult]:
        """Process images on all cores, in order. The result for an unreadable one has `error`."""
        engine = self._get_engine()
        with translate_import_errors():
            from streamrec.recognition.identification import identify_images
        return identify_images(engine, photos, top)

    def detect_faces(
        self, image: ImageSource, *, embed: bool = True, channel_order: ChannelOrder = "bgr"
    ) -> list[DetectedFace]:
        """Do what `streamrec.detect_faces` does, with this recognizer's models."""
        models = self._get_engine().models
        from streamrec.comparison.detection import detect_faces

        return detect_faces(models, image, embed=embed, channel_order=channel_order)

    def select_face(
        self,
        image: ImageSource,
        *,
        face: FaceChoice | None = None,
        box: Box | None = None,
        label: str | None = None,
    ) -> DetectedFace:
        """Return the face that `box` or `face` selects, or the subject. Errors call it `label`."""
        models = self._get_engine().models
        from streamrec.comparison.detection import select_face

        return select_face(models, image, face=face, box=box, label=label)

    def compare_faces(self, a: FaceSource, b: FaceSource, **options: Any) -> Comparison:
        """Do what `streamrec.compare_faces` does, with this recognizer's models."""
        models = self._get_engine().models
        from streamrec.comparison.pairs import compare_faces

        return compare_faces(models, a, b, **options)
