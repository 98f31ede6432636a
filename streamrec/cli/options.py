"""Options shared by several commands, and the functions that interpret them.

The aliases are plain assignments, because Typer inspects them at run time.
"""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import streamrec
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.option_groups import OptionGroup
from streamrec.cli.printing import print_message
from streamrec.core.settings import DescriptorChoice, DetectorChoice, Settings
from streamrec.enrolment.options import FaceChoice
from streamrec.errors import UsageError
from streamrec.values import Box

if TYPE_CHECKING:
    from streamrec.recognizer import Recognizer

TIME_FORMATS_HELP = "a date, a local time, ISO 8601, or a duration before now such as 2h"

DatabaseOption = Annotated[
    Path | None,
    Option(
        "--db", metavar="FILE", help="The database. By default, faces.db in your data directory."
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON Lines instead of a table.")]
CsvOption = Annotated[bool, Option("--csv", help="Print CSV for a spreadsheet.")]
LimitOption = Annotated[
    int | None, Option("--limit", metavar="N", min=1, max=10**9, help="Only the latest N.")
]
DescriptorOption = Annotated[
    DescriptorChoice, Option("--descriptor", help="auto selects by face size.")
]
FalseNameRateOption = Annotated[
    float,
    Option(
        "--false-name-rate",
        metavar="FRACTION",
        help="The fraction of strangers who may be given a name.",
    ),
]
WeightsOption = Annotated[
    Path | None,
    Option("--weights", metavar="FILE", help="Weights from `train`, instead of the bundled ones."),
]
EmbedderOption = Annotated[
    str | None,
    Option(
        "--embedder",
        metavar="auto|sface|FILE|none",
        help="The network that is fused with the descriptors. auto, the default, is sface if it "
        "is present or can be downloaded. The database stores a FILE until another value is set.",
    ),
]
DetectorOption = Annotated[
    DetectorChoice,
    Option("--detector", help="auto is yunet if it is present or can be downloaded."),
]
ModelsDirectoryOption = Annotated[
    Path | None,
    Option(
        "--models-dir",
        metavar="DIR",
        help="Where models are read and downloaded. By default, your data directory.",
    ),
]
OfflineOption = Annotated[bool, Option("--offline", help="Never download a model.")]
DeviceOption = Annotated[
    str,
    Option(
        "--device",
        metavar="NAME",
        help="Where YuNet and the embedder run: an ONNX Runtime provider such as cuda or coreml.",
    ),
]
ConfigOption = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE",
        help="A TOML file with [[camera]], [[alert]], [server] and [clips] tables.",
    ),
]
CamerasOption = Annotated[
    Path | None,
    Option("--cameras", metavar="FILE", help="As --config, for a file with at least one camera."),
]
StartOption = Annotated[
    str | None,
    Option("--start", metavar="TIME", help=f"A recording's start time: {TIME_FORMATS_HELP}."),
]
ResolutionOption = Annotated[
    str | None,
    Option(
        "--resolution", metavar="WxH", help="The frame size to request from a webcam, as 1280x720."
    ),
]
ShowOption = Annotated[
    bool, Option("--show", help="Show the annotated video in a window; q or Esc stops.")
]
FaceOption = Annotated[
    FaceChoice | None, Option("--face", help="Which face to select in a photo with several.")
]
BoxOption = Annotated[
    str | None, Option("--box", metavar="X,Y,W,H", help="Select the face in this region.")
]
ExistingOption = Annotated[
    bool | None,
    Option(
        "--existing/--new",
        help="Fail unless the name is enrolled already, or unless it is new.",
        show_default=False,
    ),
]
DatasetArgument = Annotated[
    Path,
    Argument(metavar="FOLDER", help="FOLDER/<name>/*, or a CSV file of names and paths."),
]


def _build_settings(
    descriptor: DescriptorOption = Settings.descriptor,
    false_name_rate: FalseNameRateOption = Settings.false_name_rate,
    weights_path: WeightsOption = None,
    detector: DetectorOption = Settings.detector,
    embedder: EmbedderOption = None,
    models_directory: ModelsDirectoryOption = None,
    offline: OfflineOption = False,
    device: DeviceOption = Settings.device,
) -> Settings:
    return Settings(
        descriptor,
        false_name_rate,
        weights_path,
        embedder,
        detector,
        models_directory,
        offline,
        device,
    )


SettingsOptions = Annotated[Settings, OptionGroup(_build_settings)]
ModelOptions = Annotated[Settings, OptionGroup(_build_settings, ("false_name_rate",))]
DEFAULT_SETTINGS = Settings()


def check_output_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UsageError("--json and --csv are mutually exclusive.")


def parse_box(text: str, flag: str = "--box") -> Box:
    if not re.fullmatch(r"\[?(-?\d{1,6}, ?){2}[1-9]\d{0,5}, ?[1-9]\d{0,5}]?", text):
        raise UsageError(
            f"{flag} must be x,y,width,height in pixels, such as 40,60,90,90, not {text}."
        )
    return Box(*map(int, text.strip("[]").split(",")))


def open_recognizer(
    database_path: Path | None, settings: Settings = DEFAULT_SETTINGS, *, create: bool = False
) -> Recognizer:
    """Open the database, and print a notice if that creates it or downloads a model."""
    recognizer = streamrec.open(
        database_path, create=create, callbacks=MODEL_CALLBACKS, **vars(settings)
    )
    if recognizer.store.created:
        print_message(
            f"Created {recognizer.store.path}. It will contain biometric data. Strangers' faces "
            f"are deleted after {recognizer.stranger_days} days; to change that, see "
            "`streamrec prune --help`."
        )
    if settings.embedder_path or settings.detector_path:
        with ExitStack() as cleanup_on_error:
            cleanup_on_error.enter_context(recognizer)
            recognizer.prepare()  # downloads or rejects the models before a camera or port opens
            cleanup_on_error.pop_all()
    return recognizer
