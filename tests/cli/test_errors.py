from typing import get_args

import pytest

from streamrec.cli.errors import format_error
from streamrec.errors import FaceLocation, Remedy, StreamrecError
from streamrec.values import Box


def test_error_without_a_remedy_is_unchanged():
    assert format_error(StreamrecError("Failed.")) == "Failed."


@pytest.mark.parametrize("remedy", get_args(Remedy))
def test_each_remedy_appends_its_flag(remedy):
    message = format_error(StreamrecError("Failed.", remedy=remedy))
    assert message.startswith("Failed. ") and f"--{remedy}" in message


def test_recording_choices_have_an_offset_and_a_box():
    choices = [FaceLocation(Box(-1, 2, 3, 4), 0.0), FaceLocation(Box(5, 6, 7, 8), 1.25)]
    assert format_error(StreamrecError("Failed.", remedy="at", choices=choices)) == (
        "Failed. Select one with --at 0.000 --box=-1,2,3,4; --at 1.250 --box=5,6,7,8."
    )


@pytest.mark.parametrize(("choice_count", "expected_suffix"), [(8, "."), (11, " and 3 more.")])
def test_at_most_eight_choices_are_listed(choice_count, expected_suffix):
    choices = [FaceLocation(Box(x, 0, 9, 9)) for x in range(choice_count)]
    message = format_error(StreamrecError("Failed.", remedy="box", choices=choices))
    assert message.count("--box=") == 8 and message.endswith(f"--box=7,0,9,9{expected_suffix}")
