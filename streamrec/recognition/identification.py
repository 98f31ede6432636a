"""Identification of the faces in still images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from streamrec.capture.images import ImageSource, get_image_label, load_image
from streamrec.core.parallel import limit_library_threads, map_in_order
from streamrec.errors import SourceError, UsageError
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.engine import Engine, match_with_cohort
from streamrec.values import AggregatedFeatures, Candidate, Face, Match

MAX_CANDIDATE_COUNT = 1000


@dataclass(frozen=True)
class IdentificationResult:
    """The faces of one image in a batch, or the error that prevented reading it."""

    source: str
    faces: list[Face]
    error: SourceError | None = None


def identify_image(
    engine: Engine, source: ImageSource, matcher: Matcher, top: int | None = None
) -> list[Face]:
    """Return the match of every face in one image, largest first, with `top` candidates each."""
    if top is not None and not 1 <= top <= MAX_CANDIDATE_COUNT:
        raise UsageError(f"top must be from 1 to {MAX_CANDIDATE_COUNT}, not {top}.")
    with limit_library_threads():
        image = load_image(source)
        samples = engine.extract_samples(image)
        probes = engine.models.extract_probes(samples)
        matches = match_probes(probes, matcher)
        return [
            Face(
                **vars(match),
                source=get_image_label(source),
                box=sample.box,
                candidates=_list_candidates(matcher.gallery, probe, match, top) if top else None,
                detection=engine.models.describe_face(image, sample, probe),
            )
            for sample, probe, match in zip(samples, probes, matches, strict=True)
        ]


def identify_images(
    engine: Engine, sources: Iterable[ImageSource], top: int | None = None
) -> Iterator[IdentificationResult]:
    """Identify images in parallel against one gallery snapshot, and yield results in order."""
    matcher = engine.get_snapshot().matcher

    def identify_source(source: ImageSource) -> IdentificationResult:
        label = get_image_label(source)
        try:
            return IdentificationResult(label, identify_image(engine, source, matcher, top))
        except SourceError as error:
            return IdentificationResult(label, [], error)

    return map_in_order(identify_source, sources)


def match_probes(probes: Sequence[AggregatedFeatures], matcher: Matcher) -> list[Match]:
    """Match the faces of one image. A name stays only on the face with the highest score."""
    matches = match_with_cohort(probes, matcher)
    indices = sorted(range(len(matches)), key=lambda index: -(matches[index].score or 0))
    best_indices = {matches[index].name: index for index in reversed(indices)}
    return [
        match if best_indices[match.name] == index else replace(match, name=None)
        for index, match in enumerate(matches)
    ]


def _list_candidates(
    gallery: Gallery, probe: AggregatedFeatures, match: Match, count: int
) -> tuple[Candidate, ...]:
    """Return the candidate of `match`, then the other nearest people by descending score."""
    if match.candidate is None or match.score is None:
        return ()
    band = int(probe.weights.argmax())
    query = l2_normalize(probe.sums[band])
    rows = gallery.find_nearest(band, query, count)
    scores = (gallery.get_vectors(band, rows) @ query).tolist()
    others = (
        Candidate(gallery.names[row], score)
        for score, row in sorted(zip(scores, rows.tolist(), strict=True), reverse=True)
        if gallery.names[row] != match.candidate
    )
    return (Candidate(match.candidate, match.score), *others)[:count]
