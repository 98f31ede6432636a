"""The gallery audit: identification rates on a user's own photos, and suspected labeling errors.

The production matcher makes every decision. Each photo is a mated probe against a gallery with its
person's other photos, and a non-mated probe against a gallery without its person.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamrec.core.names import format_path
from streamrec.core.settings import Settings
from streamrec.errors import SourceError
from streamrec.evaluate.crops import downscale_image
from streamrec.evaluate.curves import compute_standard_error
from streamrec.evaluate.datasets import LabeledPhoto
from streamrec.evaluate.findings import AuditEntry, collect_findings
from streamrec.evaluate.methods import PRODUCT_METHOD
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.results import Curve, Measurement, Result
from streamrec.faces.geometry import compute_face_width
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.store.database import Store
from streamrec.store.people import list_all_photos
from streamrec.store.templates import iter_photo_samples
from streamrec.values import AggregatedFeatures, FaceSample, Match

FACE_WIDTHS_PX = (40, 30, 20)

# These labels are values in the JSON output.
ORIGINAL_SIZE = "own size"
TRUE_POSITIVE, MISIDENTIFIED, FALSE_POSITIVE = "named right", "misnamed", "strangers named"

_THUMBNAIL_PX = 96
_PHOTO_FOLD_COUNT = 5
_PERSON_FOLD_COUNT = 10
_SUBSET_SIZE = 500
"""At most this many photos are also evaluated at `FACE_WIDTHS_PX` and at `_SWEPT_FPIRS`."""
_SWEPT_FPIRS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)

type _LoadedPhoto = tuple[str, str, FaceSample | None]
"""The person's name, the photo's source label, and the face if one was detected."""


def audit_photos(
    labeled_photos: Sequence[LabeledPhoto], settings: Settings, photos: Photos
) -> Result:
    """Audit the photos of people who need not be enrolled."""

    def load_photo(photo: LabeledPhoto) -> _LoadedPhoto:
        return photo.name, format_path(photo.path), photos.read_sample(photo.path)

    return _run_audit(Result("people", "Your photos"), labeled_photos, load_photo, settings, photos)


def audit_gallery(store: Store, settings: Settings, photos: Photos) -> Result:
    """Audit all enrolled photos, without writing to `store`."""
    rows = list_all_photos(store)

    def load_photo(row: tuple[int, str, str]) -> _LoadedPhoto:
        photo_id, name, source = row
        return name, source, dict(iter_photo_samples(store, [photo_id])).get(photo_id)

    return _run_audit(Result("gallery", "Your gallery"), rows, load_photo, settings, photos)


@dataclass(frozen=True)
class _Trial:
    """The decision for one photo at one face size and one FPIR."""

    entry_index: int
    size: str
    fpir: float | None
    """None for `Settings.false_name_rate`."""
    match: Match | None
    """None if no face was detected after downscaling."""


def _run_audit[Item](
    result: Result,
    items: Sequence[Item],
    load_photo: Callable[[Item], _LoadedPhoto],
    settings: Settings,
    photos: Photos,
) -> Result:
    extractor = FeatureExtractor(settings)
    in_subset = np.random.default_rng(0).permutation(len(items)) < _SUBSET_SIZE

    def create_entry(index: int) -> AuditEntry | None:
        name, source, sample = load_photo(items[index])
        if sample is None:
            return None
        original = {ORIGINAL_SIZE: extractor.extract_probe_features([sample])}
        downscaled = _extract_small_probes(sample, extractor, photos) if in_subset[index] else {}
        thumbnail = downscale_image(sample.crop, _THUMBNAIL_PX / len(sample.crop))
        templates, probes = extractor.extract_templates(sample), original | downscaled
        return AuditEntry(name, source, thumbnail, templates, probes, in_subset[index])

    optional_entries = photos.map_parallel(create_entry, range(len(items)), "Extracting features")
    entries = [entry for entry in optional_entries if entry]
    if len(entries) < 2:
        raise SourceError(f"An evaluation needs two or more faces, and there are {len(entries)}.")
    photo_folds, person_folds = _assign_folds([entry.name for entry in entries])
    mated = list(_run_trials(entries, photo_folds, extractor, settings, photos))
    non_mated = list(_run_trials(entries, person_folds, extractor, settings, photos))
    _record_rates(result, entries, mated, non_mated)
    result.findings.extend(
        collect_findings(entries, _get_default_matches(mated), _get_default_matches(non_mated))
    )
    _record_notes(result, entries, len(items), settings)
    return result


def _extract_small_probes(
    sample: FaceSample, extractor: FeatureExtractor, photos: Photos
) -> dict[str, AggregatedFeatures | None]:
    """Downscale the crop to each smaller width in `FACE_WIDTHS_PX`, and detect the face again."""
    original_width_px = compute_face_width(sample.landmarks)
    small_samples = {
        f"{width_px} px": photos.extract_sample(
            downscale_image(sample.crop, width_px / original_width_px)
        )
        for width_px in FACE_WIDTHS_PX
        if width_px < original_width_px
    }
    return {
        size: extractor.extract_probe_features([small_sample]) if small_sample else None
        for size, small_sample in small_samples.items()
    }


def _assign_folds(names: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each photo's fold for the mated and the non-mated trials; -1 is never held out."""
    _, labels, photo_counts = np.unique(names, return_inverse=True, return_counts=True)
    # Indices are consecutive within each person, so no fold contains all photos of one person.
    sorted_indices = np.argsort(np.argsort(labels, kind="stable"))
    photo_folds = np.where(photo_counts[labels] > 1, sorted_indices % _PHOTO_FOLD_COUNT, -1)
    return photo_folds, np.where(len(photo_counts) > 1, labels % _PERSON_FOLD_COUNT, -1)


def _run_trials(
    entries: Sequence[AuditEntry],
    folds: NDArray[np.intp],
    extractor: FeatureExtractor,
    settings: Settings,
    photos: Photos,
) -> Iterator[_Trial]:
    """Match the entries of each fold against a gallery of all other entries."""
    fold_indices = np.unique(folds[folds >= 0])
    for fold_index in photos.report_progress(fold_indices, len(fold_indices), "Matching"):
        enrolled = [entries[i] for i in np.flatnonzero(folds != fold_index).tolist()]
        gallery = Gallery.from_templates(
            [entry.name for entry in enrolled], np.stack([entry.templates for entry in enrolled])
        )
        default_matcher = Matcher(gallery, extractor.calibration, settings.false_name_rate)
        sweep = {fpir: Matcher(gallery, extractor.calibration, fpir) for fpir in _SWEPT_FPIRS}
        for index in np.flatnonzero(folds == fold_index).tolist():
            for size, probe in entries[index].probes_by_size.items():
                matchers = {None: default_matcher} | (sweep if entries[index].in_subset else {})
                for fpir, matcher in matchers.items():
                    yield _Trial(index, size, fpir, matcher.match_probe(probe) if probe else None)


def _get_default_matches(trials: Sequence[_Trial]) -> dict[int, Match]:
    """Return the matches at the original size and the configured FPIR, by entry index."""
    return {
        trial.entry_index: trial.match
        for trial in trials
        if trial.match and (trial.size, trial.fpir) == (ORIGINAL_SIZE, None)
    }


def _record_rates(
    result: Result,
    entries: Sequence[AuditEntry],
    mated_trials: Sequence[_Trial],
    non_mated_trials: Sequence[_Trial],
) -> None:
    outcomes: dict[tuple[str, str, float | None], list[bool]] = defaultdict(list)
    for trial in mated_trials:
        name, expected = trial.match and trial.match.name, entries[trial.entry_index].name
        outcomes[TRUE_POSITIVE, trial.size, trial.fpir].append(name == expected)
        outcomes[MISIDENTIFIED, trial.size, trial.fpir].append(name not in (None, expected))
    for trial in non_mated_trials:
        is_named = bool(trial.match and trial.match.name)
        outcomes[FALSE_POSITIVE, trial.size, trial.fpir].append(is_named)
    percents = {key: 100 * float(np.mean(values)) for key, values in outcomes.items()}
    for size in (ORIGINAL_SIZE, *(f"{width_px} px" for width_px in FACE_WIDTHS_PX)):
        for measure in (TRUE_POSITIVE, MISIDENTIFIED, FALSE_POSITIVE):
            if (key := (measure, size, None)) in percents:
                standard_error = compute_standard_error(percents[key], len(outcomes[key]))
                result.measurements.append(
                    Measurement(measure, PRODUCT_METHOD, size, percents[key], standard_error)
                )
        axes = FALSE_POSITIVE, TRUE_POSITIVE
        if all((measure, size, _SWEPT_FPIRS[0]) in percents for measure in axes):
            x, y = ([percents[measure, size, fpir] for fpir in _SWEPT_FPIRS] for measure in axes)
            result.curves.append(Curve("decision", "", size, x, y))


def _record_notes(
    result: Result, entries: Sequence[AuditEntry], photo_count: int, settings: Settings
) -> None:
    face_counts = Counter(entry.name for entry in entries)
    result.notes.append(
        f"People: {len(face_counts):,}. Faces: {len(entries):,}, in {photo_count:,} photos."
        f" False-name rate: {100 * settings.false_name_rate:g}%. Photos from one session"
        " overestimate the identification rate: expect less on another day or camera."
    )
    if max(face_counts.values()) < 2:
        result.notes.append("The identification rate needs a person with two or more photos.")
    if len(face_counts) < 2:
        result.notes.append("The false-name rate needs two or more people.")
