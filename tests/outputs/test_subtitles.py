import random
from dataclasses import replace
from itertools import pairwise

import av
import pytest

from streamrec.errors import OutputError, UsageError
from streamrec.outputs.subtitles import MIN_DISPLAY_MS, build_cues, write_subtitles
from tests.support.archive import log_recording
from tests.support.rows import enroll_person, insert_sighting


@pytest.fixture
def recording_path(tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"a")
    return path


def test_srt_has_one_cue_for_each_set_of_people(store, recording_path, tmp_path):
    enroll_person(store, "Zoë")
    intervals = ("Zoë", 1, 4.5), (None, 2, 6), (None, 2, 6), ("Zoë", 3725.25, 3725.25)
    write_subtitles(store, log_recording(store, recording_path, *intervals), tmp_path / "a.srt")
    assert (tmp_path / "a.srt").read_text("utf-8").split("\n\n") == [
        "1\n00:00:01,000 --> 00:00:02,000\nZoë",
        "2\n00:00:02,000 --> 00:00:04,500\nZoë, (unknown) x2",
        "3\n00:00:04,500 --> 00:00:06,000\n(unknown) x2",
        "4\n01:02:05,250 --> 01:02:06,250\nZoë",
        "",
    ]


@pytest.mark.parametrize(
    ("suffix", "expected"), [(".vtt", "<b>A & --> B"), (".SRT", "\uff1cb\uff1eA & --\uff1e B")]
)
def test_a_decoder_reads_markup_in_a_name_as_text(store, recording_path, suffix, expected):
    enroll_person(store, name := "<b>A & --> B")
    output = recording_path.with_suffix(suffix)
    write_subtitles(store, log_recording(store, recording_path, (name, 1, 3)), output)
    with av.open(output) as container:
        (packet,) = (packet for packet in container.demux() if packet.size)
        assert (packet.pts * packet.time_base, packet.duration * packet.time_base) == (1, 2)
        assert packet.decode()[0].dialogue.decode() == expected


def test_cues_never_overlap_and_name_exactly_who_is_in_view(store):
    rng, template = random.Random(0), insert_sighting(store)
    sightings = []
    for index in range(40):
        start_s = rng.randrange(100)
        times = {"start_s": start_s, "end_s": start_s + rng.randrange(6)}
        sightings.append(replace(template, id=index, name=rng.choice("ABCD"), **times))
    cues = build_cues(sightings)
    assert all(first.end_ms <= second.start_ms for first, second in pairwise(cues))
    for time_ms in range(500, 110_000, 1000):
        texts = [cue.text for cue in cues if cue.start_ms <= time_ms < cue.end_ms]
        assert {name for text in texts for name in text.split(", ")} == {
            sighting.name
            for sighting in sightings
            if 0 <= time_ms - 1000 * sighting.start_s < MIN_DISPLAY_MS
            or sighting.start_s <= time_ms / 1000 < sighting.end_s
        }


def test_invalid_requests_write_nothing(store, recording_path, tmp_path):
    (other_path := tmp_path / "b.mp4").write_bytes(b"b")
    (first,), (second,) = (
        log_recording(store, path, (None, 0, 1)) for path in (recording_path, other_path)
    )
    for sightings, name, message in (
        ([first, second], "a.srt", "from 2"),
        ([insert_sighting(store)], "a.srt", "door is not a file"),
        ([first], "a.txt", "must end in"),
    ):
        with pytest.raises(UsageError, match=message):
            write_subtitles(store, sightings, tmp_path / name)
        assert not (tmp_path / name).exists()
    (tmp_path / "a.vtt").write_text("original")
    with pytest.raises(OutputError, match="already exists"):
        write_subtitles(store, [first], tmp_path / "a.vtt")
    assert (tmp_path / "a.vtt").read_text() == "original"
