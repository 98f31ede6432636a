"""The `train` command: fitting the projections to a labeled dataset."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from streamrec.cli.formatting import format_count
from streamrec.cli.options import DatasetArgument, JsonOption
from streamrec.cli.printing import collect_with_progress, print_json, print_message
from streamrec.core.settings import Settings
from streamrec.errors import OutputError, SourceError

MAX_PHOTO_COUNT = 20_000
"""Training uses about 0.4 MB of memory per photo."""
_MIN_PEOPLE_TO_ADAPT = 10
_MIN_PEOPLE_FROM_SCRATCH = 300


def train_weights(
    dataset_path: DatasetArgument,
    output_path: Annotated[
        Path, Option("--output", metavar="FILE", help="The new weights file.")
    ] = Path("weights.npz"),
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not initialize from the bundled projections.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="The same photos and seed give the same file.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Fit the weights to your own faces and cameras.

    Use the result with --weights; the gallery then rebuilds its templates automatically. In a
    photo with several faces, the central face is used.

    \b
    Example:
      streamrec train people/ --output site.npz
    """
    from streamrec.core.weights import write_arrays
    from streamrec.descriptors.bands import BANDS
    from streamrec.evaluate.datasets import read_people
    from streamrec.features.extractor import read_projections
    from streamrec.training.bands import fit_bands
    from streamrec.training.corpus import iter_examples

    if output_path.exists():
        raise OutputError(f"{output_path} exists already; choose another --output.")
    if not os.access(output_path.parent, os.W_OK):
        raise OutputError(
            f"{output_path} cannot be written: its directory is missing or read-only."
        )
    photos = read_people(dataset_path)
    if len(photos) > MAX_PHOTO_COUNT:
        raise SourceError(
            f"{dataset_path} has {len(photos):,} photos; the maximum is {MAX_PHOTO_COUNT:,}."
        )
    _check_person_count([photo.name for photo in photos], from_scratch)
    examples = collect_with_progress(iter_examples(photos, seed), len(photos), "Detecting faces")
    corpus = [example for example in examples if example]
    _check_person_count([example.person for example in corpus], from_scratch)

    initial_arrays = None if from_scratch else read_projections(Settings())
    bands = collect_with_progress(fit_bands(corpus, seed, initial_arrays), len(BANDS), "Fitting")
    write_arrays(output_path, {name: array for band in bands for name, array in band.items()})
    person_count = len({example.person for example in corpus})
    skipped_count = len(photos) - len(corpus)
    if as_json:
        print_json([{"weights": str(output_path), "people": person_count, "photos": len(corpus)}])
    print_message(
        f"Wrote {output_path} from {format_count(len(corpus), 'photo')} of {person_count} people"
        + (f"; {skipped_count} more showed no face" if skipped_count else "")
        + ". Use it with --weights or STREAMREC_WEIGHTS."
    )


def _check_person_count(names: list[str], from_scratch: bool) -> None:
    """Raise `SourceError` if too few people occur at least twice in `names`, one per photo."""
    person_count = sum(photo_count > 1 for photo_count in Counter(names).values())
    min_count = _MIN_PEOPLE_FROM_SCRATCH if from_scratch else _MIN_PEOPLE_TO_ADAPT
    if person_count < min_count:
        raise SourceError(
            f"Training needs {min_count} people with two faces or more, and has {person_count}."
        )
