"""The command line's messages for a model download, a fallback and a template rebuild."""

from collections.abc import Sequence
from pathlib import Path

from streamrec.cli.errors import format_error
from streamrec.cli.formatting import format_count, format_size
from streamrec.cli.printing import print_message, show_progress
from streamrec.core.models import MODELS, Model, ModelCallbacks
from streamrec.errors import SetupError


def _print_download_notice(models: Sequence[Model], directory: Path) -> None:
    descriptions = " and ".join(
        f"{model.name} ({format_size(model.size_bytes)}, {model.licence})" for model in models
    )
    print_message(f"Downloading {descriptions} from the model hub to {directory}.")


def _print_fallback_notice(models: Sequence[Model], cause: SetupError) -> None:
    scope = "" if len(models) == len(MODELS) else f" instead of {models[0].name}"
    print_message(f"Using the less accurate built-in configuration{scope}: {format_error(cause)}")


MODEL_CALLBACKS = ModelCallbacks(
    on_download=_print_download_notice,
    on_fallback=_print_fallback_notice,
    on_rebuild=lambda photo_count: show_progress(
        f"Rebuilding the templates of {format_count(photo_count, 'photo')}"
    ),
)
