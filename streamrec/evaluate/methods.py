"""The papers' methods and their syntax: DESCRIPTOR[:OPTION=VALUE,...]+MATCHER."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from streamrec.descriptors import cbp, eigenfilters, grab, lbp, scbp
from streamrec.errors import UsageError
from streamrec.evaluate.crops import AlignedFace
from streamrec.evaluate.features import hd_scbp, learned_filters
from streamrec.evaluate.matchers import CELLWISE, CLASSIFIERS, Features
from streamrec.evaluate.metrics import METRICS
from streamrec.values import Image

PRODUCT_METHOD = "streamrec"
MATCHERS = (*CELLWISE, *CLASSIFIERS, *METRICS)
MAX_DIMENSIONS = 500_000

type _OptionParsers = dict[str, Callable[[str], Any]]

_FILTER_OPTIONS: _OptionParsers = {"size": int, "rho": float, "filters": str}
_DESCRIPTOR_OPTIONS: dict[str, _OptionParsers] = {
    "lbp": {"cells": int, "radius": int},
    "grab": {
        "cells": int,
        "windows": lambda text: tuple(map(int, text.split("-"))),
        "noise": float,
        "overlap": str,
        "numbering": str,
        "anchor": int,
    },
    "cbp": {"cells": int, **_FILTER_OPTIONS},
    "scbp": {"cells": int, **_FILTER_OPTIONS},
    "hd-scbp": _FILTER_OPTIONS,
}
_GRID_DESCRIPTORS: dict[str, Callable[..., Features]] = {
    "lbp": lbp,
    "grab": grab,
    "cbp": cbp,
    "scbp": scbp,
}


@dataclass(frozen=True)
class Method:
    """One of the papers' descriptors combined with one of their matchers."""

    descriptor: str
    """DESCRIPTOR[:OPTION=VALUE,...]"""
    matcher: str

    def __post_init__(self) -> None:
        if self.matcher not in MATCHERS:
            raise UsageError(
                f"A method must be {PRODUCT_METHOD} or DESCRIPTOR+MATCHER, where MATCHER is one of"
                f" {', '.join(MATCHERS)}; not {self.matcher or self.descriptor!r}."
            )
        # Extracting from noise validates the options now, before minutes of face detection.
        noise = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
        faces = [(noise, np.zeros((468, 2), np.float32))]
        if (dimension_count := self.fit_extractor(faces)(faces).size) > MAX_DIMENSIONS:
            raise UsageError(
                f"{self.descriptor} has {dimension_count:,} dimensions;"
                f" the maximum is {MAX_DIMENSIONS:,}."
            )

    @classmethod
    def from_string(cls, text: str) -> Self:
        descriptor, _, matcher = text.strip().lower().partition("+")
        return cls(descriptor, matcher)

    def __str__(self) -> str:
        return f"{self.descriptor}+{self.matcher}"

    @property
    def pca_dimensions(self) -> int:
        return 500 if self.descriptor.startswith("hd-scbp") else 300

    @property
    def learns_filters(self) -> bool:
        return "filters" in _parse_descriptor(self.descriptor)[1]

    def fit_extractor(
        self, training_faces: Sequence[AlignedFace]
    ) -> Callable[[Sequence[AlignedFace]], Features]:
        """Return a function from faces to (face_count, cell_count, bin_count) histograms.

        Only learned filters depend on `training_faces`.
        """
        name, options = _parse_descriptor(self.descriptor)
        if "cells" in options:
            options["cells"] = (options["cells"],) * 2
        if filter_options := {key: options.pop(key) for key in _FILTER_OPTIONS if key in options}:
            images = [gray for gray, _ in training_faces]
            options["filters"] = _build_filters(filter_options, images)
        if name == "hd-scbp":
            return partial(_extract_batch, lambda face: hd_scbp(*face, **options))
        return partial(_extract_batch, lambda face: _GRID_DESCRIPTORS[name](face[0], **options))


def _extract_batch(
    extract_features: Callable[[AlignedFace], Features], faces: Sequence[AlignedFace]
) -> Features:
    row_count, column_count, map_count, bin_count = extract_features(faces[0]).shape
    features = np.empty((len(faces), row_count * column_count, map_count * bin_count), np.uint16)
    for face, row in zip(faces, features, strict=True):
        row[:] = extract_features(face).reshape(row.shape)
    return features


def _parse_descriptor(descriptor: str) -> tuple[str, dict[str, Any]]:
    """Return the descriptor's name and its parsed options."""
    name, _, option_text = descriptor.partition(":")
    if name not in _DESCRIPTOR_OPTIONS:
        raise UsageError(
            f"The descriptor must be one of {', '.join(_DESCRIPTOR_OPTIONS)}, not {name!r}."
        )
    parsers, options = _DESCRIPTOR_OPTIONS[name], {}
    for option in filter(None, option_text.split(",")):
        key, _, value = option.partition("=")
        if key not in parsers:
            raise UsageError(f"The options of {name} are {', '.join(parsers)}, not {key!r}.")
        try:
            options[key] = parsers[key](value)
        except ValueError:
            raise UsageError(f"Invalid value {value!r} for the option {key} of {name}.") from None
    return name, options


def _build_filters(options: Mapping[str, Any], images: Sequence[Image]) -> Any:
    size = options.get("size", 7)
    designed_filters = eigenfilters(size, options.get("rho", 0.95))  # also validates `size`
    if "filters" not in options:
        return designed_filters
    if options["filters"] not in ("pca", "ica"):
        raise UsageError(f"The option filters must be pca or ica, not {options['filters']!r}.")
    if "rho" in options:
        raise UsageError(f"The option rho cannot be combined with filters={options['filters']}.")
    return learned_filters(images, options["filters"], size)
