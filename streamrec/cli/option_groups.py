"""Option groups: sets of options that are declared once and passed to commands as one value."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import MappingProxyType
from typing import Any

NO_OPTIONS: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True)
class OptionGroup:
    """`Annotated` metadata for a parameter built by `factory`, whose parameters are the options."""

    factory: Callable[..., Any]
    omitted_names: tuple[str, ...] = ()
    """Parameters of `factory` that are not options, and keep their defaults."""


def select_given_options(**options: Any) -> Mapping[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def expand_option_groups(
    command: Callable[..., None], *extra_parameters: inspect.Parameter
) -> Callable[..., None]:
    """Wrap `command` for Typer, replacing each group parameter with the group's options.

    `extra_parameters` are parsed into `context.params`, and are not passed to `command`.
    """
    signature = inspect.signature(command)
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in signature.parameters.items():
        match getattr(parameter.annotation, "__metadata__", ()):
            case [OptionGroup(factory, omitted_names)]:
                options = dict(inspect.signature(factory).parameters)
                for omitted_name in omitted_names:
                    del options[omitted_name]
                groups[name] = factory, options
                parameters += options.values()
            case _:
                parameters.append(parameter)
    parameters += extra_parameters

    @wraps(command)
    def invoke_command(**arguments: Any) -> None:
        for parameter in extra_parameters:
            del arguments[parameter.name]
        group_values = {
            name: factory(**{option: arguments.pop(option) for option in options})
            for name, (factory, options) in groups.items()
        }
        command(**arguments, **group_values)

    invoke_command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return invoke_command
