"""The `models` command: the state and the download of YuNet and SFace."""

from typing import Annotated

from typer import Option

from streamrec.cli.formatting import format_size
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.options import JsonOption, ModelsDirectoryOption, OfflineOption
from streamrec.cli.printing import TablePrinter, print_json
from streamrec.core.settings import Settings
from streamrec.embedding.choice import download_models, list_models
from streamrec.errors import SetupError
from streamrec.records import record
from streamrec.values import ModelFile


def show_models(
    download: Annotated[
        bool, Option("--download", help="First download each model that is missing or damaged.")
    ] = False,
    models_directory: ModelsDirectoryOption = None,
    offline: OfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """List or download the models of the default configuration.

    \b
    Example:
      streamrec models
      streamrec models --download --models-dir models/
    """
    settings = Settings(models_dir=models_directory, offline=offline)
    if download:
        try:
            download_models(settings, MODEL_CALLBACKS)
        except SetupError as error:
            raise SetupError(
                f"{error} The files can also be copied there from another computer."
            ) from error
    models = list_models(settings)
    if as_json:
        print_json(map(record, models))
    else:
        table = TablePrinter("MODEL", "ROLE", "LICENCE", "SIZE", "STATE", "PATH")
        table.print_rows(map(_format_model_cells, models))


def _format_model_cells(model: ModelFile) -> list[str]:
    state = "present" if model.present else "damaged" if model.path.exists() else "missing"
    size = format_size(model.size_bytes)
    return [model.name, model.role, model.licence, size, state, str(model.path)]
