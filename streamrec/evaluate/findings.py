"""Detection of mislabeled, outlying and duplicated gallery photos."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.evaluate.results import Finding, FindingKind
from streamrec.matching.projection import l2_normalize
from streamrec.values import AggregatedFeatures, FloatArray, Image, Match, Templates

_DUPLICATE_COSINE = 0.9
"""Resized or recompressed copies stay above this cosine; separate exposures rarely reach it."""
_OUTLIER_RATIO = 0.25
"""A photo is an outlier if its margin is below this fraction of its person's median margin. The
margin is the mean mated cosine minus the mean non-mated cosine."""
_ROW_BATCH_SIZE = 512


@dataclass(frozen=True, eq=False)
class AuditEntry:
    """The features of one audited photo."""

    name: str
    source: str
    thumbnail: Image
    templates: Templates
    probes_by_size: Mapping[str, AggregatedFeatures | None]
    """Features at the original size and any smaller sizes; None where detection failed."""
    in_subset: bool
    """Whether the photo is also evaluated at smaller sizes and at other FPIRs."""


def collect_findings(
    entries: Sequence[AuditEntry],
    mated_matches: Mapping[int, Match],
    non_mated_matches: Mapping[int, Match],
) -> list[Finding]:
    """Return the suspected errors among `entries`.

    Both mappings are keyed by entry index. `mated_matches` come from a gallery without that photo,
    and `non_mated_matches` from a gallery without any photo of that person.
    """
    indices_by_name = defaultdict(list)
    for index, entry in enumerate(entries):
        indices_by_name[entry.name].append(index)
    vectors = l2_normalize(np.stack([entry.templates[0] for entry in entries]).astype(np.float32))
    same_person = dict(_find_duplicate_identities(entries, indices_by_name, non_mated_matches))
    mislabeled = {
        index: match.name
        for index, match in mated_matches.items()
        if match.name and match.name != entries[index].name
        if frozenset((match.name, entries[index].name)) not in same_person
    }
    findings = list(same_person.values())
    for index, matched_name in mislabeled.items():
        entry, reference = entries[index], entries[indices_by_name[matched_name][0]]
        message = f"{entry.source} is labelled {entry.name} but matches {matched_name}."
        findings.append(_create_finding("mislabelled", message, entry, reference))
    for index, reference_index in _find_outliers(vectors, indices_by_name):
        if index not in mislabeled:
            entry, reference = entries[index], entries[reference_index]
            message = f"{entry.source} has low similarity to the other photos of {entry.name}."
            findings.append(_create_finding("unlike", message, entry, reference))
    for original, copy in ((entries[i], entries[j]) for i, j in _find_duplicate_photos(vectors)):
        message = (
            f"{copy.source} ({copy.name}) is a near-duplicate of"
            f" {original.source} ({original.name})."
        )
        findings.append(_create_finding("duplicate", message, copy, original))
    return findings


def _find_duplicate_identities(
    entries: Sequence[AuditEntry],
    indices_by_name: Mapping[str, list[int]],
    non_mated_matches: Mapping[int, Match],
) -> Iterator[tuple[frozenset[str], Finding]]:
    """Yield pairs of names where most photos of one, when held out, match the other."""
    for name, indices in indices_by_name.items():
        match_counts = Counter(non_mated_matches[i].name for i in indices if i in non_mated_matches)
        for other_name, count in match_counts.items():
            if other_name and 2 * count > len(indices):
                pair = entries[indices[0]], entries[indices_by_name[other_name][0]]
                message = f"{name} and {other_name} appear to be the same person."
                yield frozenset((name, other_name)), _create_finding("same-person", message, *pair)


def _find_outliers(
    vectors: FloatArray, indices_by_name: Mapping[str, list[int]]
) -> Iterator[tuple[int, int]]:
    """Yield the indices of each outlier and of its person's photo with the largest margin.

    Only people with at least three photos are checked.
    """
    vector_sum = vectors.sum(axis=0)
    for indices in (indices for indices in indices_by_name.values() if len(indices) > 2):
        mated = vectors[indices]
        mated_sum = mated.sum(axis=0)
        non_mated_means = mated @ (vector_sum - mated_sum) / max(len(vectors) - len(mated), 1)
        margins = (mated @ mated_sum - 1) / (len(mated) - 1) - non_mated_means
        for row in np.flatnonzero(margins < _OUTLIER_RATIO * np.median(margins)):
            yield indices[row], indices[margins.argmax()]


def _find_duplicate_photos(vectors: FloatArray) -> Iterator[tuple[int, int]]:
    """Yield (original index, duplicate index), where the original is the nearest earlier row."""
    for start in range(0, len(vectors), _ROW_BATCH_SIZE):
        stop = start + _ROW_BATCH_SIZE
        cosines = np.tril(vectors[start:stop] @ vectors[:stop].T, start - 1)
        for row in np.flatnonzero(cosines.max(axis=1) > _DUPLICATE_COSINE):
            yield int(cosines[row].argmax()), start + int(row)


def _create_finding(
    kind: FindingKind, message: str, first: AuditEntry, second: AuditEntry
) -> Finding:
    names, sources = (first.name, second.name), (first.source, second.source)
    return Finding(kind, names, sources, message, (first.thumbnail, second.thumbnail))
