"""The table of commands, and the Typer application that is built from it."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

import typer

from streamrec.cli.command import StreamrecCommand
from streamrec.cli.option_groups import expand_option_groups

COMMANDS = {
    "demo": "demo:run_demo",
    "enroll": "enroll:enroll_people",
    "identify": "identify:identify_faces",
    "compare": "compare:compare_images",
    "detect": "compare:detect_image_faces",
    "watch": "watch:watch_sources",
    "serve": "serve:run_server",
    "batch": "batch:process_recordings",
    "redact": "redact:redact_faces",
    "log": "log:show_log",
    "search": "search:search_sightings",
    "attendance": "attendance:show_attendance",
    "people": "people:list_people",
    "photos": "people:manage_photos",
    "rename": "people:rename_person",
    "merge-people": "people:merge_people",
    "export": "exports:export_person",
    "forget": "forget:forget_subject",
    "strangers": "review:list_strangers",
    "name": "naming:name_stranger",
    "unname": "naming:undo_naming",
    "reject": "naming:reject_name",
    "merge": "review:merge_strangers",
    "split": "review:split_stranger",
    "dismiss": "review:dismiss_stranger",
    "evaluate": "evaluate:evaluate_accuracy",
    "train": "train:train_weights",
    "calibrate": "calibrate:calibrate_embedder",
    "test-alert": "test_alert:send_test_alert",
    "models": "models:show_models",
    "backup": "exports:create_backup",
    "prune": "prune:prune_database",
    "doctor": "doctor:check_installation",
}
"""`module:function` by command name, in `--help` order. Each docstring is the help text."""

_VerboseOption = Annotated[bool, typer.Option("--verbose", help="Print log records on stderr.")]
_VERBOSE_PARAMETER = inspect.Parameter(
    "verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_VerboseOption
)


def create_app(command_names: Iterable[str] = COMMANDS) -> typer.Typer:
    """Import the commands in `command_names`, and return an application that has only those."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(_handle_global_options)
    for name in command_names:
        function = expand_option_groups(_import_command(name), _VERBOSE_PARAMETER)
        app.command(name, cls=StreamrecCommand)(function)
    return app


def create_minimal_app(args: Sequence[str]) -> typer.Typer:
    """Return an application with only the commands and options that `args` needs.

    Typer builds a validator for every option of every command, which would double the startup time.
    """
    match [arg for arg in args if arg != "--verbose"]:
        case [name, *_] if name in COMMANDS:
            return create_app([name])
        case [] | ["-h" | "--help"]:
            app = create_app([])
            for name in COMMANDS:  # listed, but never invoked
                app.command(name, help=_import_command(name).__doc__)(lambda: None)
            return app
    return create_app()


def _import_command(name: str) -> Callable[..., None]:
    function: Callable[..., None] = pkgutil.resolve_name(f"streamrec.cli.{COMMANDS[name]}")
    return function


def _handle_global_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    verbose: _VerboseOption = False,  # read by `StreamrecCommand.invoke`
) -> None:
    """Recognises faces in streaming video, and logs who was seen when.

    Each option of a command is also read from STREAMREC_<OPTION>, such as STREAMREC_DB.

    \b
    Example:
      streamrec enroll Ada ada.jpg
      streamrec watch --show
      streamrec log --since 2h
    """
    if version:
        from importlib import metadata

        print("streamrec", metadata.version("streamrec"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
