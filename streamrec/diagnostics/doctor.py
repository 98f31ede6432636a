"""Checks of the libraries, database, models, display and sources, with a fix for each failure."""

import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import streamrec
from streamrec.capture.cameras import Camera
from streamrec.core.dependencies import check_opencv_wheels, translate_import_errors
from streamrec.core.settings import NO_EMBEDDER, Settings
from streamrec.embedding.choice import list_models, resolve_models
from streamrec.errors import SetupError, StoreError, StreamrecError
from streamrec.store import people
from streamrec.store.database import Store
from streamrec.store.embedder import load_embedder_setting
from streamrec.store.integrity import check_integrity

_LIBRARY_NAMES = {"cv2": "OpenCV", "av": "PyAV", "numba": "numba", "ai_edge_litert": "LiteRT"}
_MIN_SQLITE_VERSION = (3, 35)
_MAX_PROBLEM_COUNT = 5
_MIN_FREE_BYTES = 200 * 2**20
_DEFAULT_SETTINGS = Settings()

type CheckResult = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    result: CheckResult
    """A failed check of an optional feature is a "note"."""
    detail: str


def run_checks(
    database_path: Path,
    cameras: Sequence[Camera],
    format_error: Callable[[StreamrecError], str] = str,
    settings: Settings = _DEFAULT_SETTINGS,
) -> Iterator[Finding]:
    """Yield a finding per check. Without `cameras`, camera 0 is checked as an optional feature.

    No model is downloaded.
    """

    def run_check(name: str, check: Callable[[], str], failure: CheckResult = "problem") -> Finding:
        try:
            with translate_import_errors():
                return Finding(name, "ok", check())
        except StreamrecError as error:
            return Finding(name, failure, format_error(error))

    libraries = run_check("libraries", _check_libraries)
    yield libraries
    yield run_check(
        "database",
        partial(_check_database, database_path),
        "problem" if database_path.exists() else "note",
    )
    if libraries.result != "ok":
        return  # the remaining checks would report the same error
    try:
        settings = _resolve_settings(settings, database_path)
    except StreamrecError as error:
        yield Finding("models", "problem", format_error(error))
        settings = Settings(detector="blazeface", embedder=NO_EMBEDDER)
    else:
        yield _describe_models(settings, format_error)
    yield run_check("weights", partial(_check_weights, settings))
    yield run_check("window", _check_window, "note")
    yield from _check_sources(cameras, settings, format_error)


def _check_sources(
    cameras: Sequence[Camera], settings: Settings, format_error: Callable[[StreamrecError], str]
) -> Iterator[Finding]:
    from streamrec.diagnostics.sources import FaceSurvey, sample_source

    survey = FaceSurvey(settings)
    for camera in cameras or [Camera(0)]:
        try:
            sample = sample_source(camera)
            yield Finding("camera", "ok", sample.description)
            is_adequate, detail = survey.describe_faces(sample)
            yield Finding("faces", "ok" if is_adequate else "note", detail)
        except StreamrecError as error:
            yield Finding("camera", "problem" if cameras else "note", format_error(error))


def _resolve_settings(settings: Settings, database_path: Path) -> Settings:
    stored_embedder = None
    # The database check has already reported a `StoreError`.
    with suppress(StoreError), closing(Store(database_path, create=False)) as store:
        stored_embedder = load_embedder_setting(store)
    return resolve_models(replace(settings, offline=True), stored_embedder)


def _describe_models(settings: Settings, format_error: Callable[[StreamrecError], str]) -> Finding:
    """Report the configuration in resolved `settings`. A model that is absent is a note."""
    selection = f"The detector is {settings.detector}, and the embedder is {settings.embedder}"
    if settings.detector_path and settings.embedder_path:
        return Finding("models", "ok", f"{selection}, from {settings.detector_path.parent}.")
    absent_paths = [str(model.path) for model in list_models(settings) if not model.present]
    if not absent_paths:
        return Finding("models", "ok", f"{selection}.")
    error = SetupError(
        f"{selection}. The more accurate default needs {' and '.join(absent_paths)}.",
        remedy="models",
    )
    return Finding("models", "note", format_error(error))


def _check_libraries() -> str:
    check_opencv_wheels()
    if sqlite3.sqlite_version_info < _MIN_SQLITE_VERSION:
        raise SetupError(
            f"This Python's SQLite {sqlite3.sqlite_version} is too old: install a newer Python."
        )
    versions = [
        f"{name} {import_module(module).__version__}" for module, name in _LIBRARY_NAMES.items()
    ]
    return ", ".join(
        [f"Python {sys.version.split()[0]}", f"SQLite {sqlite3.sqlite_version}", *versions]
    )


def _check_database(path: Path) -> str:
    with closing(Store(path, create=False)) as store:
        if problems := check_integrity(store):
            summary = "; ".join(problems[:_MAX_PROBLEM_COUNT])
            raise StoreError(f"{store.path} is damaged: {summary}.")
        person_count = len(people.list_people(store))
    status, free_bytes = store.path.stat(), shutil.disk_usage(store.path.parent).free
    if sys.platform != "win32" and status.st_mode & 0o077:
        raise StoreError(f"Other users can open {store.path}: run `chmod 600` on it.")
    if free_bytes < _MIN_FREE_BYTES:
        raise StoreError(
            f"Only {free_bytes // 2**20} MB are free for {store.path}: "
            f"make at least {_MIN_FREE_BYTES // 2**20} MB available."
        )
    return f"{store.path} is intact: {person_count:,} enrolled, {status.st_size / 2**20:,.1f} MB."


def _check_weights(settings: Settings) -> str:
    from streamrec.diagnostics.demo import SAMPLE_NAME, load_sample_portrait

    portrait = load_sample_portrait()
    with (
        TemporaryDirectory() as temporary_directory,
        streamrec.open(Path(temporary_directory, "faces.db"), **vars(settings)) as recognizer,
    ):
        (enrolment,) = recognizer.enroll_all({SAMPLE_NAME: [portrait]})
        if enrolment.refused or all(
            face.name != SAMPLE_NAME for face in recognizer.identify(portrait)
        ):
            raise SetupError("The sample portrait is not recognised: reinstall streamrec.")
    return "The sample portrait is detected, enrolled and recognised."


def _check_window() -> str:
    from streamrec.outputs.video.window import PreviewWindow

    with PreviewWindow("streamrec"):
        return "--show can open a window."
