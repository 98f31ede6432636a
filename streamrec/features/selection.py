"""Selection of the best samples of one face."""

from collections.abc import Iterable, Sequence

from streamrec.values import FaceSample, FloatArray


def select_samples(
    samples: Sequence[FaceSample],
    max_count: int,
    vectors: Sequence[FloatArray] | None = None,
    max_similarity: float | None = None,
    *,
    distinct_frames: bool = False,
) -> list[int]:
    """Return the indices of up to `max_count` samples, chosen greedily by descending quality.

    Samples of equal quality keep their order. Given one (dims,) unit vector per sample in
    `vectors`, a sample is skipped if its cosine similarity to a selected one is at least
    `max_similarity`. With `distinct_frames`, only the last sample of each frame is eligible.
    """
    if (vectors is None) != (max_similarity is None):
        raise ValueError("vectors and max_similarity must be given together.")
    eligible: Iterable[int] = range(len(samples))
    if distinct_frames:
        eligible = {samples[index].frame_index: index for index in eligible}.values()
    selected: list[int] = []
    for index in sorted(eligible, key=lambda index: -samples[index].quality):
        if len(selected) == max_count:
            break
        if vectors is not None and max_similarity is not None:
            similarities = (vectors[index] @ vectors[other] for other in selected)
            if any(similarity >= max_similarity for similarity in similarities):
                continue
        selected.append(index)
    return selected
