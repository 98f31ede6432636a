"""Detection of all faces in an image, and selection of one."""

from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import get_args

import numpy as np

from streamrec.capture.images import ImageSource, get_image_label, load_image
from streamrec.core.models import ModelCallbacks
from streamrec.core.parallel import limit_library_threads
from streamrec.core.settings import ChannelOrder, Settings, get_models_directory
from streamrec.embedding.choice import resolve_models
from streamrec.enrolment import checks
from streamrec.enrolment.options import EnrolmentOptions, FaceChoice
from streamrec.errors import NoFaceError, UsageError
from streamrec.recognition.face_models import FaceModels
from streamrec.values import Box, DetectedFace, Image


def load_models(settings: Settings, callbacks: ModelCallbacks | None = None) -> FaceModels:
    """Return the models that `settings` selects. The two most recently used stay in memory."""
    models_directory = (settings.models_dir or get_models_directory()).absolute()
    return _load_cached_models(replace(settings, models_dir=models_directory), callbacks)


def detect_faces(
    models: FaceModels,
    source: ImageSource,
    *,
    embed: bool = True,
    channel_order: ChannelOrder = "bgr",
) -> list[DetectedFace]:
    """Return every face in `source`, largest first. Without `embed`, the embeddings are empty."""
    with limit_library_threads():
        image = _load_bgr_image(source, channel_order)
        samples = models.finder.find_faces(image)
        probes = models.extract_probes(samples) if embed else []
        return [models.describe_face(image, *face) for face in zip_longest(samples, probes)]


def select_face(
    models: FaceModels,
    source: ImageSource,
    *,
    face: FaceChoice | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "bgr",
    label: str | None = None,
) -> DetectedFace:
    """Return the face that `box` or else `face` selects, or by default the photo's subject.

    `label` denotes `source` in error messages.
    """
    options = EnrolmentOptions(face=None if box else face, box=box and Box(*box))
    label = label or get_image_label(source)
    with limit_library_threads():
        image = _load_bgr_image(source, channel_order)
        samples = checks.select_faces(models.finder.find_faces(image), image, options)
        if not samples:
            raise NoFaceError(checks.format_no_face_message(label, box))
        if not (sample := checks.find_subject_face(samples, image.shape)):
            raise checks.create_ambiguity_error(label, samples)
        return models.describe_face(image, sample, *models.extract_probes([sample]))


@lru_cache(maxsize=2)
def _load_cached_models(settings: Settings, callbacks: ModelCallbacks | None) -> FaceModels:
    return FaceModels(resolve_models(settings, callbacks=callbacks))


def _load_bgr_image(source: ImageSource, channel_order: ChannelOrder) -> Image:
    """Load `source`. `channel_order` applies only to an array."""
    if channel_order not in get_args(ChannelOrder):
        raise UsageError(f"channel_order must be bgr or rgb, not {channel_order!r}.")
    image = load_image(source)
    is_rgb = channel_order == "rgb" and isinstance(source, np.ndarray)
    return np.ascontiguousarray(image[..., ::-1]) if is_rgb else image
