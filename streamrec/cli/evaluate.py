"""The `evaluate` command: the papers' protocols, and an audit of the gallery."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from streamrec.cli.errors import print_error
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_json, print_message, show_progress
from streamrec.core.settings import NO_EMBEDDER
from streamrec.embedding.choice import resolve_models
from streamrec.errors import OutputError, SetupError, UsageError

if TYPE_CHECKING:
    from streamrec.evaluate.results import Result

ProtocolName = Literal[
    "gallery", "people", "lfw610", "view2", "degraded", "lists", "pairs", "papers"
]

_PATH_ARGUMENTS = {
    "gallery": ("no path", 0, 0),
    "people": ("FOLDER or LIST", 1, 1),
    "lfw610": ("LFW", 1, 1),
    "view2": ("LFW and PAIRS", 2, 2),
    "degraded": ("LFW, or GALLERY and PROBES", 1, 2),
    "lists": ("GALLERY and one or more PROBES", 2, 100),
    "pairs": ("PAIRS", 1, 1),
    "papers": ("LFW and PAIRS", 2, 2),
}
"""For each protocol: a description of its paths, and their minimum and maximum count."""
_REPORT_SIGNATURE = b"<title>streamrec evaluation</title>"


def evaluate_accuracy(
    protocol: Annotated[ProtocolName, Argument(metavar="PROTOCOL", help="See above.")] = "gallery",
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH", help="The protocol's directories and lists.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help="streamrec (the default), papers, or DESCRIPTOR+MATCHER such as scbp+ddml or"
            " grab:windows=3-7-9+svm. May be repeated.",
        ),
    ] = None,
    training_set: Annotated[
        Path | None,
        Option(metavar="PATH", help="Train the papers' metrics on this set, not on the gallery."),
    ] = None,
    report_path: Annotated[
        Path,
        Option(
            "--report", metavar="FILE", help="The HTML report. Only an old report is overwritten."
        ),
    ] = Path("evaluation.html"),
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Measure accuracy on your own faces, or check the papers.

    \b
    Protocols:
      gallery                  identification rates and suspect photos of enrolled people
      people FOLDER            the same for a directory or list of people
      lfw610 LFW               rank-1 at five scales
      view2 LFW PAIRS          LFW's ten folds of pairs
      degraded LFW             noise, blur, JPEG and low resolution; or GALLERY PROBES
      papers LFW PAIRS         those three, with the papers' own methods
      lists GALLERY PROBES...  any gallery and probes, as directories or name,path lists
      pairs PAIRS              any list of photo,photo,1 or 0

    \b
    Example:
      streamrec evaluate
      streamrec evaluate lfw610 lfw/ --method streamrec --method grab+svm
    """
    paths = paths or []
    expected_paths, min_count, max_count = _PATH_ARGUMENTS[protocol]
    if not min_count <= len(paths) <= max_count:
        raise UsageError(f"`evaluate {protocol}` takes {expected_paths}.")
    if methods and protocol in ("gallery", "people"):
        raise UsageError(f"`evaluate {protocol}` measures streamrec itself and takes no --method.")
    if training_set and protocol not in ("lfw610", "degraded", "lists"):
        raise UsageError(f"--training-set is for lfw610, degraded and lists, not {protocol}.")
    if protocol in ("view2", "papers"):
        if settings.embedder_path:
            raise UsageError("View 2 allows training only on its own folds: pass --embedder none.")
        settings = replace(settings, embedder=NO_EMBEDDER)
    if find_spec("sklearn") is None:
        raise SetupError(
            "Evaluating needs scikit-learn: run `pip install '.[evaluate]'` in a clone."
        )
    _check_report_path(report_path)  # before the evaluation, which can take minutes

    from streamrec.evaluate.audit import audit_gallery
    from streamrec.evaluate.photos import Photos
    from streamrec.evaluate.protocols import run_protocol
    from streamrec.evaluate.report import render_html_report
    from streamrec.store.embedder import load_embedder_setting

    with ExitStack() as stack:
        store = None
        if protocol == "gallery":
            store = stack.enter_context(open_recognizer(database_path)).store
        stored_embedder = load_embedder_setting(store) if store else None
        settings = resolve_models(settings, stored_embedder, MODEL_CALLBACKS)
        photos = Photos(_OutermostProgress(), settings.detector_path, settings.device)
        result_stream: Iterable[Result] = (
            [audit_gallery(store, settings, photos)]
            if store
            else run_protocol(protocol, paths, methods or [], settings, photos, training_set)
        )
    results = []
    for result in result_stream:
        _print_result(result, as_json)
        results.append(result)
    for error in photos.read_errors.values():
        print_error(error)
    # The report may contain face images, so it has mode 0600 like the database.
    file_descriptor = os.open(report_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(file_descriptor, "wb") as file:
        file.write(render_html_report(results).encode(errors="replace"))
    print_message(f"Wrote {report_path}.")
    raise typer.Exit(1 if photos.read_errors else 0)


def _check_report_path(path: Path) -> None:
    """Raise `OutputError` if `path` is not writable, or exists and is not a report."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise OutputError(f"The report cannot be written in {path.parent}; choose with --report.")
    if path.exists():
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            if _REPORT_SIGNATURE not in file.read(1000):
                raise OutputError(
                    f"{path} exists and is not a report; choose another with --report."
                )


class _OutermostProgress:
    """Shows a progress bar for the outermost loop only, as a terminal shows one bar at a time."""

    _is_active = False

    def __call__[T](self, items: Iterable[T], total_count: int, title: str) -> Iterator[T]:
        is_nested, self._is_active = self._is_active, True
        with show_progress(title, enabled=not is_nested) as set_progress:
            for completed_count, item in enumerate(items, 1):
                yield item
                set_progress(completed_count / total_count)
        self._is_active = is_nested


def _print_result(result: Result, as_json: bool) -> None:
    if as_json:
        _print_records(result)
    else:
        _print_tables(result)
    for note in result.notes:
        print_message(note)


def _print_records(result: Result) -> None:
    records = [vars(measurement) for measurement in result.measurements]
    for finding in result.findings:
        records.append({key: value for key, value in vars(finding).items() if key != "faces"})
    print_json({"protocol": result.protocol} | record for record in records)


def _print_tables(result: Result) -> None:
    for table in result.build_tables():
        print(f"{result.title}: {table.title}")
        TablePrinter(*(heading.upper() for heading in table.header)).print_rows(table.rows)
        print()
    if result.findings:
        rows = ([finding.kind, finding.message] for finding in result.findings)
        TablePrinter("FINDINGS", "").print_rows(rows)
        print()
