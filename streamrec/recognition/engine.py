"""The loaded models, and the database's gallery in searchable form."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np

from streamrec.core.models import ModelCallbacks
from streamrec.core.parallel import map_in_order
from streamrec.core.settings import Settings
from streamrec.embedding.choice import resolve_models
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.recognition.face_models import FaceModels
from streamrec.recognition.rejections import RejectionAwareMatcher, load_rejected_faces
from streamrec.recognition.sighting_features import SightingFeatureCache
from streamrec.store import embedder, templates
from streamrec.store.database import Store
from streamrec.store.templates import GalleryReader
from streamrec.values import AggregatedFeatures, FaceSample, Image, Match, Templates

logger = logging.getLogger(__name__)

_REBUILD_BATCH_SIZE = 50


@dataclass(frozen=True)
class GallerySnapshot:
    """One version of the gallery."""

    version: int
    person_ids: dict[str, int]
    gallery: Gallery
    matcher: Matcher


def match_with_cohort(probes: Sequence[AggregatedFeatures], matcher: Matcher) -> list[Match]:
    """Match each face of one image. The other faces are other people, and form its cohort."""
    return [
        matcher.match_probe(probe, [*probes[:index], *probes[index + 1 :]])
        for index, probe in enumerate(probes)
    ]


class Engine:
    """Shared by all threads of a `Recognizer`."""

    def __init__(
        self, store: Store, settings: Settings, callbacks: ModelCallbacks | None = None
    ) -> None:
        self.store = store
        self._callbacks = callbacks or ModelCallbacks()
        self.settings = resolve_models(settings, embedder.load_embedder_setting(store), callbacks)
        self.models = FaceModels(self.settings)
        self.extractor = self.models.extractor
        embedder.save_embedder_setting(store, self.settings.embedder)
        self.feature_cache = SightingFeatureCache(store, self.extractor)
        self._snapshot_lock = threading.Lock()
        self._snapshot: GallerySnapshot | None = None

    def extract_samples(self, image: Image) -> list[FaceSample]:
        """Return every face in `image`, largest first."""
        return self.models.finder.find_faces(image)

    def match_samples(self, samples: Sequence[FaceSample], matcher: Matcher) -> list[Match]:
        """Match each face of one image. Several of them can get the same name."""
        return match_with_cohort(self.models.extract_probes(samples), matcher)

    def get_snapshot(self) -> GallerySnapshot:
        """Return the current gallery, reloading it only if some process has changed it."""
        with self._snapshot_lock:
            version = templates.get_gallery_version(self.store)
            if self._snapshot is None or self._snapshot.version != version:
                self._snapshot = self._load_snapshot()
            return self._snapshot

    def create_matcher(self, gallery: Gallery, fpir: float | None = None) -> Matcher:
        """Return a matcher for `gallery`. `fpir` defaults to `settings.false_name_rate`."""
        return Matcher(gallery, self.extractor.calibration, fpir or self.settings.false_name_rate)

    def create_rejection_aware_matcher(
        self, gallery: Gallery, fpir: float | None = None
    ) -> Matcher:
        """Return a matcher that does not repeat the false matches that users have rejected."""
        matcher = self.create_matcher(gallery, fpir)
        rejected_faces = load_rejected_faces(self.feature_cache)
        return RejectionAwareMatcher(matcher, rejected_faces) if rejected_faces else matcher

    def create_person_matcher(self, name: str, person_templates: Sequence[Templates]) -> Matcher:
        """Return a matcher whose gallery is one person, or is empty without templates."""
        stacked = np.array(person_templates, np.int8).reshape(-1, *self.extractor.feature_shape)
        return self.create_matcher(Gallery.from_templates([name] * len(stacked), stacked))

    def load_templates(self, name: str) -> list[Templates]:
        """Return the (bands, dims) templates of each enrolled photo of one person."""
        with self._open_gallery(name) as reader:
            return list(self._read_templates(reader, sum(reader.photo_counts.values())))

    def _load_snapshot(self) -> GallerySnapshot:
        with self._open_gallery() as reader:
            read_templates = partial(self._read_templates, reader)
            gallery = Gallery(reader.photo_counts, self.extractor.feature_shape, read_templates)
        logger.debug("Loaded gallery version %d with %d people.", reader.version, len(gallery))
        matcher = self.create_rejection_aware_matcher(gallery)
        return GallerySnapshot(reader.version, reader.person_ids, gallery, matcher)

    def _read_templates(self, reader: GalleryReader, count: int) -> Templates:
        buffer = reader.read_templates(count)
        return np.frombuffer(buffer, np.int8).reshape(-1, *self.extractor.feature_shape)

    @contextmanager
    def _open_gallery(self, name: str | None = None) -> Iterator[GalleryReader]:
        """Open a reader of all people or one, after extracting any templates that are missing."""
        model_id, size_bytes = self.extractor.model_id, math.prod(self.extractor.feature_shape)
        while True:
            with templates.open_gallery(
                self.store, model_id, name, size_bytes=size_bytes
            ) as reader:
                if not reader.missing_photo_ids:
                    yield reader
                    return
            self._rebuild_templates(reader.missing_photo_ids)

    def _rebuild_templates(self, photo_ids: Sequence[int]) -> None:
        logger.info("Extracting the missing templates of %d photos.", len(photo_ids))

        def extract_templates(photo: tuple[int, FaceSample]) -> tuple[int, Templates]:
            photo_id, sample = photo
            return photo_id, self.extractor.extract_templates(sample)

        photos = templates.iter_photo_samples(self.store, photo_ids)
        extracted = map_in_order(extract_templates, photos)
        completed_count = 0
        with self._callbacks.on_rebuild(len(photo_ids)) as set_progress:
            for batch in batched(extracted, _REBUILD_BATCH_SIZE, strict=False):
                templates.save_templates(self.store, self.extractor.model_id, batch)
                completed_count += len(batch)
                set_progress(completed_count / len(photo_ids))
