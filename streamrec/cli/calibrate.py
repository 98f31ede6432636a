"""The `calibrate` command: fitting the pixel format and fusion weights of a custom embedder."""

import os
from typing import Annotated

from typer import Option

from streamrec.cli.formatting import format_count
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.options import (
    DatasetArgument,
    DetectorOption,
    DeviceOption,
    JsonOption,
    ModelsDirectoryOption,
    OfflineOption,
)
from streamrec.cli.printing import TablePrinter, collect_with_progress, print_json, print_message
from streamrec.core.settings import Settings
from streamrec.embedding.choice import resolve_models
from streamrec.errors import OutputError, UsageError


def calibrate_embedder(
    dataset_path: DatasetArgument,
    embedder: Annotated[str, Option(metavar="FILE", help="An ArcFace-style ONNX file.")],
    as_json: JsonOption = False,
    detector: DetectorOption = Settings.detector,
    models_directory: ModelsDirectoryOption = None,
    offline: OfflineOption = False,
    device: DeviceOption = Settings.device,
) -> None:
    """Calibrate an embedder for identification.

    This requires at least 30 people, preferably several hundred, with two or more photos each.
    They need not be the enrolled people. The result is written beside the embedder's file.

    \b
    Example:
      streamrec calibrate people/ --embedder arcface.onnx
    """
    from streamrec.core.weights import write_arrays
    from streamrec.embedding.fusion import get_calibration_path
    from streamrec.embedding.onnx_model import OnnxModel
    from streamrec.evaluate.datasets import read_people
    from streamrec.faces.finder import FaceFinder
    from streamrec.training.corpus import iter_examples
    from streamrec.training.fusion import (
        detect_pixel_format,
        fit_fusion,
        iter_calibration_features,
        select_calibration_photos,
    )

    photos = select_calibration_photos(
        [(photo.name, photo.path) for photo in read_people(dataset_path)]
    )
    settings = Settings(
        embedder=embedder,
        detector=detector,
        models_dir=models_directory,
        offline=offline,
        device=device,
    )
    if (model_path := settings.embedder_path) is None:
        raise UsageError(f"`calibrate` needs a file as its --embedder, not {embedder!r}.")
    settings = resolve_models(settings, callbacks=MODEL_CALLBACKS)
    model = OnnxModel(model_path.absolute(), device)
    output_path = get_calibration_path(model.path)
    if not os.access(output_path.parent, os.W_OK):
        raise OutputError(
            f"{output_path} cannot be written: copy the embedder to a writable directory."
        )

    finder = FaceFinder(settings.detector_path, device=device)
    examples = collect_with_progress(
        iter_examples(photos, 0, finder), len(photos), "Detecting faces"
    )
    corpus = [example for example in examples if example]
    pixel_format = detect_pixel_format(model, corpus)
    features = collect_with_progress(
        iter_calibration_features(model, pixel_format, corpus), len(corpus), "Extracting features"
    )
    fusion = fit_fusion(model.sha256, pixel_format, features)
    write_arrays(output_path, fusion.to_arrays())

    records = [
        {"band": name, "weight": band.weight, "spread": round(band.spread, 3)}
        for name, band in fusion.bands.items()
    ]
    if as_json:
        print_json(records)
    else:
        rows = (list(map(str, record.values())) for record in records)
        TablePrinter("BAND", "WEIGHT", "SPREAD").print_rows(rows)
    print_message(
        f"Wrote {output_path} from {format_count(len(features), 'photo')}. The model takes "
        f"{'RGB' if pixel_format.rgb else 'BGR'} "
        f"from {pixel_format.black:g} to {pixel_format.white:g}."
    )
