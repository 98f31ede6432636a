"""The parsing rules that all commands share."""

import logging
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from streamrec.capture.urls import is_url
from streamrec.cli.printing import print_log_records, print_warnings
from streamrec.cli.signals import exit_on_termination
from streamrec.errors import UsageError

logger = logging.getLogger("streamrec.cli")

_COMMAND_SCOPED_OPTIONS = {
    "attendance": ("--timezone",),
    "enroll": ("--csv",),
    # A variable that is set for another command must not select what is erased.
    "forget": ("--stranger", "--sighting", "--face", "--box", "--faces"),
    "name": ("--preview",),
    "train": ("--output",),
}
"""Options that another command has with a different meaning: STREAMREC_<COMMAND>_<OPTION>."""
_FREE_TEXT_OPTIONS = ("--alert-except", "--box", "--keep", "--name", "--source")
"""Repeatable options whose values can contain spaces, so that a variable has one per line."""
_PATH_METAVARS = {
    "A",
    "B",
    "PATH",
    "PHOTO",
    "SOURCE",
    "FILE",
    "DIR",
    "FOLDER",
    "auto|sface|FILE|none",
}


class StreamrecCommand(TyperCommand):
    """A command that reads each option from STREAMREC_<OPTION> too, and handles `--verbose`.

    It refuses a repeated option that takes one value, and text that is not UTF-8.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        scoped_flags = _COMMAND_SCOPED_OPTIONS.get(self.name or "", ())
        for option in self.params:
            if isinstance(option, TyperOption):
                flag = option.opts[0]
                scope = f"{self.name}_" if flag in scoped_flags else ""
                option.envvar = f"STREAMREC_{scope}{flag[2:]}".replace("-", "_").upper()
                option.show_envvar = False
                if flag in _FREE_TEXT_OPTIONS:
                    option.split_envvar_value = str.splitlines  # type: ignore[method-assign,assignment]

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(context).parse_args(list(args))
        for parameter, count in Counter(parameters).items():
            if count > 1 and isinstance(parameter, TyperOption) and not _is_repeatable(parameter):
                flags = " or ".join([parameter.opts[0], *parameter.secondary_opts])
                raise UsageError(f"{flags} may be given only once, not {count} times.")
        return super().parse_args(context, args)

    def invoke(self, context: Any) -> Any:
        for parameter in self.params:
            context.params[parameter.name] = _decode_value(
                context.params[parameter.name], is_path=parameter.metavar in _PATH_METAVARS
            )
        context.with_resource(exit_on_termination())
        context.with_resource(print_warnings())
        if context.params["verbose"] or context.parent.params["verbose"]:
            context.with_resource(print_log_records())
        # Arguments are not logged: they contain names and credentials.
        logger.info("Running command %s", self.name)
        return super().invoke(context)


def _is_repeatable(option: TyperOption) -> bool:
    """Return whether every occurrence of `option` takes effect."""
    return option.multiple or (option.is_flag and not option.secondary_opts)


def _decode_value(value: object, *, is_path: bool) -> object:
    """Decode as UTF-8 the bytes that the locale could not decode. A path can have any bytes."""
    if isinstance(value, list | tuple):
        return type(value)(_decode_value(item, is_path=is_path) for item in value)
    if not isinstance(value, str) or (is_path and not is_url(value)):
        return value
    try:
        return value.encode(errors="surrogateescape").decode()
    except UnicodeError:
        # The value is not quoted, because it can be a credential.
        raise UsageError(
            "An argument or STREAMREC_ variable is not valid UTF-8; check the terminal's encoding."
        ) from None
