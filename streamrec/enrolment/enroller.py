"""Enrolment of people. Images are processed in parallel, and each person is stored atomically."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import PIL.Image

from streamrec.capture.cameras import Camera
from streamrec.capture.directories import is_directory
from streamrec.capture.images import ImageSource, get_image_label, load_image, require_image_files
from streamrec.capture.video import Video, VideoSource, is_live_source, is_video_file
from streamrec.core.names import format_path, normalize_name
from streamrec.core.parallel import map_in_order
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.enrolment import checks
from streamrec.enrolment.guide import capture_guided_samples
from streamrec.enrolment.identity import IdentityChecker, find_majority_reason
from streamrec.enrolment.options import Enrolment, EnrolmentOptions
from streamrec.enrolment.recordings import extract_subject_samples
from streamrec.errors import (
    ConflictError,
    EnrolmentError,
    NotFoundError,
    SourceError,
    StreamrecError,
    UsageError,
)
from streamrec.matching.matcher import Matcher
from streamrec.recognition.engine import Engine
from streamrec.store import people
from streamrec.values import EnrolmentSample, FaceSample, Frame, Image, Lost

logger = logging.getLogger(__name__)

type EnrolmentSource = ImageSource | int | Camera
"""An image, the path of a directory or recording, or a camera's index or URL."""
type EnrolmentSources = EnrolmentSource | Iterable[EnrolmentSource]


@dataclass(frozen=True)
class _MultiFaceImage:
    """An image with several faces, which is resolved after the person's other images."""

    label: str
    samples: list[FaceSample]
    image_shape: tuple[int, ...]


@dataclass(frozen=True)
class _DeferredVideo:
    """A video, which is read on the caller's thread so that it can be guided and interrupted."""

    source: VideoSource | Camera


type _ResolvedSource = list[EnrolmentSample] | StreamrecError
"""The samples of the one face that a source contributes, or its error."""
type _SourceResult = _ResolvedSource | _MultiFaceImage | _DeferredVideo


class Enroller:
    """One batch of enrolments."""

    def __init__(self, engine: Engine, options: EnrolmentOptions) -> None:
        self._engine, self._options = engine, options
        self._checker = None if options.force else IdentityChecker(engine)

    def enroll_roster(self, roster: Iterable[tuple[str, EnrolmentSources]]) -> Iterator[Enrolment]:
        """Store each (name, sources) pair of `roster`, and yield its result, in order."""
        jobs = (
            (roster_index, *job)
            for roster_index, (name, sources) in enumerate(roster)
            for job in _expand_sources(name, sources)
        )
        results = map_in_order(lambda job: (job[:2], self._process_source(job[2])), jobs)
        with closing(results):
            for (_index, name), group in groupby(results, key=lambda pair: pair[0]):
                source_results = [result for _key, result in group]
                try:
                    enrolment = self._store_person(self._resolve_name(name), source_results)
                except (ConflictError, NotFoundError, UsageError) as error:
                    enrolment = Enrolment(format_path(name), 0, 0, (error,))
                yield enrolment

    def enroll_frames(self, name: str, frames: Iterable[Frame | Lost], label: str) -> Enrolment:
        """Guide a person through the poses in live `frames`, and store the samples."""
        name = self._resolve_name(name)
        samples = capture_guided_samples(self._engine, frames, label, self._options)
        return self._store_person(name, [self._prepare_samples(label, samples)])

    def _resolve_name(self, name: str) -> str:
        options = self._options
        return people.resolve_name(self._engine.store, name, options.existing, force=options.force)

    def _prepare_samples(self, label: str, samples: Sequence[FaceSample]) -> _ResolvedSource:
        """Check the quality of the samples of one face, and extract their templates."""
        if not self._options.force and (
            reason := next(filter(None, map(checks.check_quality, samples)), None)
        ):
            return checks.create_refusal(label, reason)
        extract_templates = self._engine.extractor.extract_templates
        return [EnrolmentSample(label, sample, extract_templates(sample)) for sample in samples]

    def _process_source(self, source: EnrolmentSource | StreamrecError) -> _SourceResult:
        if isinstance(source, StreamrecError):
            return source
        if isinstance(source, int | Camera) or (
            isinstance(source, str | os.PathLike)
            and (is_live_source(source) or is_video_file(Path(source)))
        ):
            return _DeferredVideo(source)
        label = get_image_label(source)
        if self._options.at_s is not None:
            return UsageError(f"{label}: at_s applies only to recordings.")
        try:
            return self._process_image(label, load_image(source))
        except SourceError as error:
            return error

    def _process_image(self, label: str, image: Image) -> _ResolvedSource | _MultiFaceImage:
        samples = checks.select_faces(self._engine.extract_samples(image), image, self._options)
        if not samples:
            return EnrolmentError(checks.format_no_face_message(label, self._options.box))
        if len(samples) > 1:
            return _MultiFaceImage(label, samples, image.shape)
        return self._prepare_samples(label, samples)

    def _process_video(self, source: VideoSource | Camera) -> _ResolvedSource | _MultiFaceImage:
        engine, options, at_s = self._engine, self._options, self._options.at_s
        try:
            with _open_source(source, options) as video:
                label = format_path(video.label)
                if at_s is not None:
                    frame = next(iter(video), None)
                    if not isinstance(frame, Frame):
                        return SourceError(f"{label}: recording ends before {at_s:g} s.")
                    return self._process_image(f"{label} at {at_s:g} s", frame.image)
                if video.live:
                    samples = capture_guided_samples(engine, video, label, options)
                else:
                    samples = extract_subject_samples(engine, video, options)
        except (SourceError, EnrolmentError) as error:
            return error
        return self._prepare_samples(label, samples)

    def _resolve_image(self, image: _MultiFaceImage, person_matcher: Matcher) -> _ResolvedSource:
        """Select the dominant face among those that match the person, or else the subject."""
        matches = self._engine.match_samples(image.samples, person_matcher)
        matching_samples = [
            sample for sample, match in zip(image.samples, matches, strict=True) if match.name
        ]
        if sample := checks.find_subject_face(matching_samples or image.samples, image.image_shape):
            return self._prepare_samples(image.label, [sample])
        return checks.create_ambiguity_error(image.label, image.samples)

    def _resolve_deferred(
        self, name: str, results: Sequence[_SourceResult]
    ) -> list[_ResolvedSource]:
        """Read the videos among `results`, and then resolve the images with several faces."""
        resolved = [
            self._process_video(result.source) if isinstance(result, _DeferredVideo) else result
            for result in results
        ]

        @cache
        def create_person_matcher() -> Matcher:
            templates = [entry.templates for entry in _flatten_samples(resolved)]
            return self._engine.create_person_matcher(
                name, templates + self._engine.load_templates(name)
            )

        return [
            self._resolve_image(result, create_person_matcher())
            if isinstance(result, _MultiFaceImage)
            else result
            for result in resolved
        ]

    def _check_identity(self, name: str, results: list[_ResolvedSource]) -> list[_ResolvedSource]:
        """Drop the samples that are not `name`. A source that loses half becomes an error."""
        if self._checker is None:
            return results
        remaining_reasons = iter(self._checker.check_samples(name, _flatten_samples(results)))

        def filter_samples(samples: list[EnrolmentSample]) -> _ResolvedSource:
            reasons = list(islice(remaining_reasons, len(samples)))
            if reason := find_majority_reason(reasons):
                return checks.create_refusal(samples[0].source, reason)
            return [sample for sample, reason in zip(samples, reasons, strict=True) if not reason]

        return [
            filter_samples(result) if isinstance(result, list) else result for result in results
        ]

    def _store_person(self, name: str, source_results: Sequence[_SourceResult]) -> Enrolment:
        results = self._check_identity(name, self._resolve_deferred(name, source_results))
        samples = _flatten_samples(results)
        errors = tuple(result for result in results if isinstance(result, StreamrecError))
        added_count = people.add_photos(
            self._engine.store,
            name,
            samples,
            self._engine.extractor.model_id,
            existing=self._options.existing,
            force=self._options.force,
        )
        if self._checker and samples:
            self._checker.add_person(name, samples)
        logger.debug("Enrolled %d samples of one person; %d refused.", added_count, len(errors))
        photo_ids = people.find_photo_ids(self._engine.store, name, samples)
        return Enrolment(name, added_count, len(samples) - added_count, errors, photo_ids=photo_ids)


def _flatten_samples(results: Sequence[_SourceResult]) -> list[EnrolmentSample]:
    return [sample for result in results if isinstance(result, list) for sample in result]


def _open_source(source: VideoSource | Camera, options: EnrolmentOptions) -> Video:
    camera = source if isinstance(source, Camera) else Camera(source)
    camera = replace(camera, resolution=options.resolution or camera.resolution)
    is_sampled = options.at_s is None and not is_live_source(camera.source)
    return camera.open_video(
        DEFAULT_ANALYSIS_FPS if is_sampled else None, start_s=options.at_s or 0
    )


def _expand_sources(
    name: str, sources: EnrolmentSources
) -> Iterator[tuple[str, EnrolmentSource | StreamrecError]]:
    """Yield the normalized name with each source or error. A directory expands to its images."""
    try:
        name = normalize_name(name)
    except UsageError as error:
        yield name, error
        return
    if isinstance(sources, str | os.PathLike | bytes | int | Camera | np.ndarray | PIL.Image.Image):
        source_list: list[EnrolmentSource] = [sources]
    else:
        source_list = list(sources)
    if not source_list:
        yield name, EnrolmentError(f"No photo is given for {name}.")
    for source in source_list:
        if is_directory(source):
            try:
                yield from ((name, path) for path in require_image_files(Path(source)))
            except SourceError as error:
                yield name, error
        else:
            yield name, source
