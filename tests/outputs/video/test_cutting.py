import random
from pathlib import Path

import pytest

from streamrec.outputs.video.cutting import MAX_OPEN_WRITER_COUNT, Cut, plan_passes


@pytest.mark.parametrize("is_seekable", [True, False])
def test_passes_cover_each_cut_once_with_a_bounded_writer_count(is_seekable):
    rng = random.Random(0)
    starts_s = [rng.uniform(0, 200) for _ in range(100)]
    cuts = [Cut(start_s, start_s + rng.uniform(1, 15), Path()) for start_s in starts_s]
    passes = plan_passes(cuts, is_seekable=is_seekable)
    assert sorted(cut.start_s for each in passes for cut in each.cuts) == sorted(starts_s)
    for decoding_pass in passes:
        for time_s in starts_s:
            open_count = sum(cut.start_s <= time_s < cut.end_s for cut in decoding_pass.cuts)
            assert open_count <= MAX_OPEN_WRITER_COUNT


def test_a_recording_that_cannot_seek_is_decoded_once():
    cuts = [Cut(start_s, start_s + 1, Path()) for start_s in range(0, 100, 10)]
    assert len(plan_passes(cuts, is_seekable=False)) == 1
    assert len(plan_passes(cuts, is_seekable=True)) == 10
