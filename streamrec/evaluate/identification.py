"""Identification protocols: LFW610 at five scales, degraded probes, and arbitrary probe sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamrec.core.settings import Settings
from streamrec.errors import SourceError, UsageError
from streamrec.evaluate import crops, curves, product
from streamrec.evaluate.crops import AlignedFace, CropLayout, Degradation
from streamrec.evaluate.datasets import LabeledPhoto, read_lfw610
from streamrec.evaluate.matchers import Indices
from streamrec.evaluate.methods import Method
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.published import PUBLISHED_ACCURACIES, SCALES
from streamrec.evaluate.rankers import LabeledFaces, fit_ranker
from streamrec.evaluate.results import Curve, Measurement, Result
from streamrec.values import FaceSample, FloatArray

RANK_1 = "rank-1"
_MAX_PLOTTED_RANK = 50
_PADDED_LAYOUT = CropLayout(256, 256, crops.SQUARE_LAYOUT.eye_distance_px, 112)
"""The papers' square crop, with enough margin for the detector to find the face again."""


@dataclass(frozen=True)
class Condition:
    """A set of probes, with the scale and the degradation that are applied to them."""

    name: str
    probes: Sequence[LabeledPhoto]
    scale: float = 1
    degradation: Degradation | None = None

    @property
    def probe_paths(self) -> list[Path]:
        return [probe.path for probe in self.probes]


@dataclass(frozen=True)
class EvaluationConfig:
    """The inputs that all protocols share. A `Settings` in `methods` stands for streamrec."""

    methods: Sequence[Method | Settings]
    photos: Photos
    training_photos: Sequence[LabeledPhoto] = ()
    """Training data for the papers' weights, filters and metrics. If empty, the gallery is used."""


type _ConditionScorer = Callable[[Condition], tuple[Indices, FloatArray]]
"""Returns the indices of the probes with a detected face, and their score per enrolled person."""


def evaluate_lfw610(directory: Path, config: EvaluationConfig) -> Result:
    """Run the GRAB paper's protocol: a full-resolution gallery and downscaled probes."""
    gallery, probes = read_lfw610(directory)
    is_lfw = len(probes) == 610
    result = Result(*(("lfw610", "LFW610") if is_lfw else ("scales", "Five scales")))
    conditions = [Condition(name, probes, scale) for name, scale in SCALES.items()]
    _evaluate_conditions(result, gallery, conditions, crops.GRAB_LAYOUT, config)
    result.notes.append(
        "The papers' methods downscale a crop that is already aligned, 130 px wide at 100%."
        " streamrec has the harder task: it must detect and align the face in the downscaled photo."
    )
    for method, accuracies in _collect_rank_1(result).items():
        sizes = [100 * scale for scale in SCALES.values()]
        result.curves.append(Curve("size", "", method, sizes, list(accuracies.values())))
    return _filter_result(result, RANK_1, panels=("100%", "20%"))


def evaluate_degradations(
    gallery: Sequence[LabeledPhoto], probes: Sequence[LabeledPhoto], config: EvaluationConfig
) -> Result:
    """Apply the SCBP paper's noise, blur, JPEG compression and downscaling to the probes only."""
    result = Result("degraded", "Degraded probes")
    conditions = [Condition("clean", probes)]
    conditions += [
        Condition(name, probes, degradation=degradation)
        for name, degradation in crops.DEGRADATIONS.items()
    ]
    _evaluate_conditions(result, gallery, conditions, crops.SQUARE_LAYOUT, config)
    result.notes.append(
        "Faces are degraded with the eyes 64 px apart. The papers' methods keep the clean photo's"
        " alignment; streamrec detects the face again. The published results are for FERET."
    )
    for method, accuracies in _collect_rank_1(result).items():
        for kind in dict.fromkeys(name.split()[0] for name in crops.DEGRADATIONS):
            y = [value for name, value in accuracies.items() if name.split()[0] in ("clean", kind)]
            result.curves.append(Curve("degradation", kind, method, [*range(len(y))], y))
    return _filter_result(result, RANK_1, panels=())


def evaluate_probe_sets(
    gallery: Sequence[LabeledPhoto],
    probe_sets: dict[str, list[LabeledPhoto]],
    config: EvaluationConfig,
) -> Result:
    """Evaluate named sets of probes against `gallery`, as in the FERET and PaSC protocols."""
    result = Result("lists", "Gallery and probes")
    conditions = [Condition(name, probes) for name, probes in probe_sets.items()]
    _evaluate_conditions(result, gallery, conditions, crops.SQUARE_LAYOUT, config)
    return result


def _evaluate_conditions(
    result: Result,
    gallery: Sequence[LabeledPhoto],
    conditions: Sequence[Condition],
    layout: CropLayout,
    config: EvaluationConfig,
) -> None:
    """Append the measurements and curves of each method under each condition to `result`."""
    labels = {name: i for i, name in enumerate(dict.fromkeys(photo.name for photo in gallery))}
    for condition in conditions:
        if not any(probe.name in labels for probe in condition.probes):
            raise UsageError(f"No probe of {condition.name!r} has a name that is in the gallery.")
    names, samples = _load_labeled_samples(gallery, config.photos)
    columns = np.array([labels[name] for name in dict.fromkeys(names)])
    if len(columns) < 2:
        raise SourceError(f"The gallery needs faces of at least 2 people; it has {len(columns)}.")
    scorers = _create_scorers(names, samples, layout, config)
    max_undetected_count = 0
    for condition in config.photos.report_progress(conditions, len(conditions), result.title):
        true_labels = np.array([labels.get(probe.name, -1) for probe in condition.probes])
        for method, scorer in scorers.items():
            rows, detected_scores = scorer(condition)
            scores = np.full((len(true_labels), len(labels)), -np.inf, np.float32)
            scores[np.ix_(rows, columns)] = detected_scores
            max_undetected_count = max(max_undetected_count, len(true_labels) - len(rows))
            _record_scores(result, method, condition.name, scores, true_labels)
    probe_counts = dict.fromkeys(f"{len(condition.probes):,}" for condition in conditions)
    result.notes.append(
        f"{len(labels):,} people, {len(gallery):,} gallery photos ({len(gallery) - len(samples)}"
        f" without a face) and {' or '.join(probe_counts)} probes. A probe with no detected face"
        f" counts as an error (at most {max_undetected_count} in one condition)."
    )


def _create_scorers(
    names: list[str], samples: list[FaceSample], layout: CropLayout, config: EvaluationConfig
) -> dict[str, _ConditionScorer]:
    """Fit each method to the gallery of `names` and `samples`. The keys are method names."""
    scorers = {}
    methods, photos = config.methods, config.photos
    for method in photos.report_progress(methods, len(methods), "Fitting the gallery"):
        if isinstance(method, Method):
            scorers[str(method)] = _create_paper_scorer(method, names, samples, layout, config)
        else:
            method_name = product.format_method_name(method)
            scorers[method_name] = _create_product_scorer(method, names, samples, photos)
    return scorers


def _create_paper_scorer(
    method: Method,
    names: list[str],
    samples: list[FaceSample],
    layout: CropLayout,
    config: EvaluationConfig,
) -> _ConditionScorer:
    """Return a scorer that aligns each probe first and degrades the aligned crop."""

    def align_samples(names: list[str], samples: list[FaceSample]) -> LabeledFaces:
        return LabeledFaces(names, [crops.align_by_eyes(sample, layout) for sample in samples])

    def prepare_probe(sample: FaceSample, condition: Condition) -> AlignedFace:
        gray, landmarks = crops.align_by_eyes(sample, layout)
        gray = crops.reduce_resolution(gray, condition.scale)
        return condition.degradation(gray) if condition.degradation else gray, landmarks

    training_set = gallery = align_samples(names, samples)
    if config.training_photos:
        training_set = align_samples(*_load_labeled_samples(config.training_photos, config.photos))
    score_probes = fit_ranker(method, gallery, training_set)
    return lambda condition: _score_detected_faces(
        config.photos.load_samples(condition.probe_paths),
        lambda probes: score_probes([prepare_probe(probe, condition) for probe in probes]),
    )


def _create_product_scorer(
    settings: Settings, names: list[str], samples: list[FaceSample], photos: Photos
) -> _ConditionScorer:
    """Return a scorer that degrades each probe first and detects the face in the result."""

    def load_probes(condition: Condition) -> list[FaceSample | None]:
        def redetect_face(sample: FaceSample | None) -> FaceSample | None:
            if not (sample and condition.degradation):
                return sample
            gray = condition.degradation(crops.align_by_eyes(sample, _PADDED_LAYOUT)[0])
            return photos.extract_sample(np.dstack([gray] * 3))

        probes = photos.load_samples(condition.probe_paths, condition.scale)
        if condition.degradation:
            return photos.map_parallel(redetect_face, probes, "Finding faces")
        return probes

    score_probes = product.create_ranker(settings, names, samples, photos)
    return lambda condition: _score_detected_faces(load_probes(condition), score_probes)


def _score_detected_faces(
    samples: Sequence[FaceSample | None], score_probes: Callable[[list[FaceSample]], FloatArray]
) -> tuple[Indices, FloatArray]:
    probes = [sample for sample in samples if sample]
    indices = np.flatnonzero([sample is not None for sample in samples])
    return indices, score_probes(probes) if probes else np.empty((0, 1), np.float32)


def _load_labeled_samples(
    labeled_photos: Sequence[LabeledPhoto], photos: Photos
) -> tuple[list[str], list[FaceSample]]:
    """Return the names and samples of the photos in which a face is detected."""
    samples = photos.load_samples([photo.path for photo in labeled_photos])
    names = [photo.name for photo, sample in zip(labeled_photos, samples, strict=True) if sample]
    return names, [sample for sample in samples if sample]


def _record_scores(
    result: Result, method: str, condition: str, scores: FloatArray, true_labels: Indices
) -> None:
    """Append the measurements and curves of (probe_count, person_count) `scores` to `result`.

    A probe whose true label is -1 has no mate in the gallery and gives only non-mated scores.
    """
    is_mated = np.arange(scores.shape[1]) == true_labels[:, None]
    mated, non_mated = scores[is_mated], scores[~is_mated]
    # Ties rank against the mate, so that constant scores give an accuracy of 0.
    ranks = np.sum(scores[true_labels >= 0] >= mated[:, None], axis=1)
    ranks[np.isinf(mated)] = np.iinfo(ranks.dtype).max
    plotted_ranks = range(1, min(_MAX_PLOTTED_RANK, scores.shape[1]) + 1)
    accuracies = [100 * float(np.mean(ranks <= rank)) for rank in plotted_ranks]
    rate = curves.compute_verification_rate(mated, non_mated)
    published = PUBLISHED_ACCURACIES.get((result.protocol, method, condition))
    result.measurements.append(
        Measurement(RANK_1, method, condition, accuracies[0], paper=published)
    )
    result.measurements.append(Measurement(curves.VERIFICATION_RATE, method, condition, rate))
    # Each probe's best non-mated score is its top score against a gallery without its mate.
    best_non_mated = np.where(is_mated, -np.inf, scores).max(axis=1)
    open_set_roc = curves.compute_roc(np.where(ranks == 1, mated, -np.inf), best_non_mated)
    result.curves.append(Curve("rank", condition, method, [*plotted_ranks], accuracies))
    result.curves.append(Curve("roc", condition, method, *curves.compute_roc(mated, non_mated)))
    result.curves.append(Curve("naming", condition, method, *open_set_roc))


def _collect_rank_1(result: Result) -> dict[str, dict[str, float]]:
    """Return the rank-1 accuracies by method and condition."""
    accuracies: dict[str, dict[str, float]] = {}
    for item in result.measurements:
        if item.measure == RANK_1:
            accuracies.setdefault(item.method, {})[item.condition] = item.value
    return accuracies


def _filter_result(result: Result, measure: str, panels: Sequence[str]) -> Result:
    """Shorten the report to `measure`, the summary plots, and the conditions in `panels`."""
    summary_plots = ("size", "degradation")
    return replace(
        result,
        measurements=[item for item in result.measurements if item.measure == measure],
        curves=[
            curve for curve in result.curves if curve.plot in summary_plots or curve.panel in panels
        ],
    )
