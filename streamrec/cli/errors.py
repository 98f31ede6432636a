"""Formatting of library errors, with each `remedy` translated to command-line flags."""

from collections.abc import Sequence

from streamrec.cli.printing import print_message
from streamrec.errors import FaceLocation, Remedy, StreamrecError

_MAX_LISTED_CHOICES = 8
_ADVICE: dict[Remedy, str] = {
    "force": "Use --force to skip this check.",
    "box": "Select one with --face center, --face largest or --box X,Y,W,H.",
    "at": "Select a frame with --at.",
    "existing": "Use --existing to add to that person, or choose another name.",
    "embedder": "Set --embedder to an ONNX file, `auto`, `sface` or `none`.",
    "models": "Run `streamrec models --download`, or set --models-dir to a copy of the models.",
    "output": "Use --output FILE or `streamrec serve` instead.",
}


def format_error(error: StreamrecError) -> str:
    """Return the message of `error`, followed by advice for its `remedy` and `choices`."""
    match error.remedy:
        case None:
            return str(error)
        case "box" if error.choices:
            advice = (
                "Select one with --face center, --face largest or, from left to right, "
                f"{_format_choices(error.choices)}."
            )
        case "at" if error.choices:
            advice = f"Select one with {_format_choices(error.choices)}."
        case remedy:
            advice = _ADVICE[remedy]
    return f"{error} {advice}"


def print_error(error: StreamrecError) -> None:
    print_message(format_error(error))


def _format_choices(choices: Sequence[FaceLocation]) -> str:
    listed_flags = "; ".join(map(_format_choice, choices[:_MAX_LISTED_CHOICES]))
    omitted_count = len(choices) - _MAX_LISTED_CHOICES
    return listed_flags + (f" and {omitted_count} more" if omitted_count > 0 else "")


def _format_choice(choice: FaceLocation) -> str:
    # With `=`, a negative x cannot be mistaken for a flag.
    box_flag = "--box=" + ",".join(map(str, choice.box))
    return box_flag if choice.time_s is None else f"--at {choice.time_s:.3f} {box_flag}"
