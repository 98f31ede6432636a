"""Dispatch from a protocol name, paths and method names to the protocol's implementation."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamrec.core.names import format_path
from streamrec.core.settings import Settings
from streamrec.errors import UsageError
from streamrec.evaluate.audit import audit_photos
from streamrec.evaluate.datasets import read_lfw610, read_pairs, read_people
from streamrec.evaluate.identification import (
    EvaluationConfig,
    evaluate_degradations,
    evaluate_lfw610,
    evaluate_probe_sets,
)
from streamrec.evaluate.methods import PRODUCT_METHOD, Method
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.published import PAPER_METHODS
from streamrec.evaluate.results import Result
from streamrec.evaluate.verification import evaluate_pairs

logger = logging.getLogger(__name__)

PAPERS = "papers"


def run_protocol(
    protocol: str,
    paths: Sequence[Path],
    methods: Sequence[str],
    settings: Settings,
    photos: Photos,
    training_set: Path | None = None,
) -> Iterator[Result]:
    """Yield the results of `streamrec evaluate PROTOCOL PATH...`, each as it completes."""
    logger.info("Running the protocol %s on %d paths", protocol, len(paths))
    training_photos = read_people(training_set) if training_set else []

    def build_config(protocol_name: str) -> EvaluationConfig:
        defaults = [PRODUCT_METHOD, PAPERS] if protocol == PAPERS else [PRODUCT_METHOD]
        names = [
            name
            for requested in methods or defaults
            for name in (PAPER_METHODS[protocol_name] if requested == PAPERS else [requested])
        ]
        parsed = [
            settings if name == PRODUCT_METHOD else Method.from_string(name) for name in names
        ]
        return EvaluationConfig(list(dict.fromkeys(parsed)), photos, training_photos)

    match protocol, paths:
        case "people", [people_path]:
            yield audit_photos(read_people(people_path), settings, photos)
        case "lfw610", [lfw_directory]:
            yield evaluate_lfw610(lfw_directory, build_config(protocol))
        case "view2", [lfw_directory, pairs_path]:
            pairs = read_pairs(pairs_path, lfw_directory)
            yield evaluate_pairs(pairs, build_config(protocol).methods, photos, is_view2=True)
        case "pairs", [pairs_path]:
            yield evaluate_pairs(read_pairs(pairs_path), build_config(protocol).methods, photos)
        case "degraded", [lfw_directory]:
            yield evaluate_degradations(*read_lfw610(lfw_directory), build_config(protocol))
        case "degraded", [gallery_path, probe_path]:
            gallery, probes = read_people(gallery_path), read_people(probe_path)
            yield evaluate_degradations(gallery, probes, build_config(protocol))
        case "lists", [gallery_path, *probe_paths] if probe_paths:
            has_unique_stems = len({path.stem for path in probe_paths}) == len(probe_paths)
            probe_sets = {
                format_path(path.stem if has_unique_stems else path): read_people(path)
                for path in probe_paths
            }
            yield evaluate_probe_sets(read_people(gallery_path), probe_sets, build_config(protocol))
        case "papers", [lfw_directory, pairs_path]:
            pairs = read_pairs(pairs_path, lfw_directory)
            yield evaluate_pairs(pairs, build_config("view2").methods, photos, is_view2=True)
            yield evaluate_lfw610(lfw_directory, build_config("lfw610"))
            yield evaluate_degradations(*read_lfw610(lfw_directory), build_config("degraded"))
        case _:
            raise UsageError(f"There is no protocol {protocol!r} that takes {len(paths)} paths.")
