"""Selection of the detector and the embedder. Nothing else starts a download."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from streamrec.core.models import MODELS, SFACE, YUNET, Model, ModelCallbacks, is_model_intact
from streamrec.core.settings import AUTO, NO_EMBEDDER, Settings
from streamrec.errors import SetupError
from streamrec.values import ModelFile

logger = logging.getLogger(__name__)

_FALSE_VALUES = ("", "0", "false", "f", "no", "n", "off")


def list_models(settings: Settings) -> list[ModelFile]:
    """Return the state of each downloadable model in the directory that `settings` selects."""
    return [
        ModelFile(
            model.name,
            model.role,
            model.licence,
            model.size_bytes,
            path := settings.get_model_path(model),
            is_model_intact(model, path),
        )
        for model in MODELS
    ]


def download_models(settings: Settings, callbacks: ModelCallbacks | None = None) -> None:
    """Download each model that is missing or damaged, or raise `SetupError`."""
    missing_models = [
        model for model in MODELS if not is_model_intact(model, settings.get_model_path(model))
    ]
    if missing_models:
        _fetch_models(missing_models, settings, callbacks or ModelCallbacks(), required=True)


def resolve_models(
    settings: Settings, stored_embedder: str | None = None, callbacks: ModelCallbacks | None = None
) -> Settings:
    """Return `settings` with an explicit `detector` and `embedder` whose files are present.

    `stored_embedder`, the database's path, applies if `settings.embedder` is None. A model that
    is selected explicitly and cannot be obtained raises `SetupError`, so resolving the result
    again, as a batch worker does, gives the same configuration or an error.
    """
    callbacks = callbacks or ModelCallbacks()
    embedder = _select_embedder(settings, stored_embedder)
    choices = {YUNET: settings.detector, SFACE: embedder}
    models = [model for model, choice in choices.items() if choice in (AUTO, model.name)]
    missing_models = _find_missing_models(models, settings)
    if missing_models:
        required = any(choices[model] != AUTO for model in missing_models)
        try:
            _fetch_models(missing_models, settings, callbacks, required=required)
            missing_models = []
        except SetupError as error:
            missing_models = _find_missing_models(missing_models, settings)
            if any(choices[model] != AUTO for model in missing_models):
                raise
            logger.warning("Falling back to the built-in configuration.")
            callbacks.on_fallback(missing_models, error)
    available_models = set(models) - set(missing_models)
    if embedder == AUTO:
        embedder = SFACE.name if SFACE in available_models else NO_EMBEDDER
    return replace(
        settings,
        detector="yunet" if YUNET in available_models else "blazeface",
        embedder=embedder,
        models_dir=settings.models_dir and settings.models_dir.absolute(),
        offline=_is_offline(settings),
    )


def _select_embedder(settings: Settings, stored_embedder: str | None) -> str:
    """Return `auto`, `sface`, `none` or an absolute path."""
    if settings.embedder in (AUTO, NO_EMBEDDER, SFACE.name):
        return settings.embedder
    if settings.embedder_path:
        return str(settings.embedder_path.absolute())
    if stored_embedder and not Path(stored_embedder).exists():
        raise SetupError(
            f"This database uses the embedder {stored_embedder}, which does not exist.",
            remedy="embedder",
        )
    return stored_embedder or AUTO


def _find_missing_models(models: Sequence[Model], settings: Settings) -> list[Model]:
    """Return the models that have no file. Raise `SetupError` for a damaged file."""
    missing_models = []
    for model in models:
        if not (path := settings.get_model_path(model)).exists():
            missing_models.append(model)
        elif not is_model_intact(model, path):
            raise SetupError(f"The model {path} is damaged or unreadable.", remedy="models")
    return missing_models


def _fetch_models(
    models: Sequence[Model], settings: Settings, callbacks: ModelCallbacks, *, required: bool
) -> None:
    directory = settings.get_model_path(models[0]).parent
    try:
        if _is_offline(settings):
            raise SetupError("Downloads are disabled.")
        from streamrec.embedding.download import download_missing_models

        download_missing_models(models, directory, callbacks.on_download, required=required)
    except SetupError as error:
        file_names = " and ".join(
            model.file_name
            for model in models
            if not is_model_intact(model, directory / model.file_name)
        )
        raise SetupError(f"{directory} lacks {file_names}. {error}", remedy="models") from error


def _is_offline(settings: Settings) -> bool:
    environment_value = os.environ.get("STREAMREC_OFFLINE", "").strip().lower()
    return settings.offline or environment_value not in _FALSE_VALUES
