import random
from datetime import UTC, datetime, timedelta

import pytest

from streamrec.errors import NotFoundError, UsageError
from streamrec.store import log
from streamrec.store.log import LogFilter
from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person, insert_sighting, make_snapshot

NOON = datetime(2027, 3, 14, 12, tzinfo=UTC)


def test_filters_and_pagination_match_a_linear_scan(store, monkeypatch):
    monkeypatch.setattr(log, "_PAGE_SIZE", 3)
    rng = random.Random(0)
    start_times = [NOON + timedelta(minutes=10 * step) for step in range(8)]
    enroll_person(store, "Ada")
    all_sightings = [
        insert_sighting(
            store,
            rng.choice(["Ada", None]),
            started_at=rng.choice(start_times),
            duration_s=rng.choice([1, 1500]),
            source=rng.choice("ab"),
        )
        for _ in range(50)
    ]
    all_sightings.sort(key=lambda sighting: (sighting.started_at, sighting.id))
    for _ in range(100):
        person_filter = rng.choice([{}, {"names": ("Ada",)}, {"unknown": True}])
        source, since, until = (
            rng.choice([None, *values]) for values in ("ab", start_times[:4], start_times[4:])
        )
        expected = [
            sighting
            for sighting in all_sightings
            if (not person_filter or sighting.name == person_filter.get("names", [None])[0])
            and source in (None, sighting.source)
            and (not since or sighting.ended_at >= since)
            and (not until or sighting.started_at < until)
        ]
        log_filter = LogFilter(
            sources=(source,) if source else (), since=since, until=until, **person_filter
        )
        assert list(log.iter_sightings(store, log_filter)) == expected
        assert list(log.iter_sightings(store, log_filter, newest_first=True)) == expected[::-1]


def test_filter_accepts_several_names_and_sources(store):
    for index, name in enumerate(("Ada", "Bea", "Cy")):
        enroll_person(store, name, index)
    ada, bea, cy = (
        insert_sighting(store, name, source=source)
        for name, source in [("Ada", "1"), ("Bea", "camera 1"), ("Cy", "camera 2")]
    )
    assert list(log.iter_sightings(store, LogFilter(names=("Bea", "Ada")))) == [ada, bea]
    assert list(log.iter_sightings(store, LogFilter(sources=("1", "2")))) == [ada, cy]
    with pytest.raises(NotFoundError, match="Dee"):
        list(log.iter_sightings(store, LogFilter(names=("Ada", "Dee"))))


@pytest.mark.parametrize("label", ["a.mp4", "door"])
def test_path_selects_one_of_two_files_with_equal_labels(store, tmp_path, monkeypatch, label):
    paths = [tmp_path / day / "a.mp4" for day in ("monday", "tuesday")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(str(path))
        writer = RunWriter(store, label, live=False, path=path)
        writer.save_snapshot(make_snapshot(), {}, in_view=False)
        writer.end_run(complete=True)
    for expected_id, path in enumerate(paths, 1):
        monkeypatch.chdir(path.parent)
        (sighting,) = log.iter_sightings(store, LogFilter(sources=("a.mp4",)))
        assert (sighting.id, sighting.source) == (expected_id, label.replace("a.mp4", str(path)))


def test_logged_at_is_used_when_started_at_is_unknown(store):
    sighting = insert_sighting(store)
    one_second = timedelta(seconds=1)
    assert list(log.iter_sightings(store, LogFilter(since=sighting.logged_at - one_second))) == [
        sighting
    ]
    assert list(log.iter_sightings(store, LogFilter(since=sighting.logged_at + one_second))) == []


def test_source_filter_accepts_equivalent_paths(store, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"video")
    writer = RunWriter(store, "a.mp4", live=False, path=path)
    sighting = writer.save_snapshot(make_snapshot(), {}, in_view=False)
    writer.end_run(complete=True)
    assert list(log.iter_sightings(store, LogFilter(sources=(f"{tmp_path}/./a.mp4",)))) == [
        sighting
    ]
    with pytest.raises(NotFoundError, match=r"the latest are 'a\.mp4'"):
        list(log.iter_sightings(store, LogFilter(sources=("b.mp4",))))


@pytest.mark.parametrize(
    "fields", [{"names": ("Ada",), "unknown": True}, {"since": NOON + timedelta(1), "until": NOON}]
)
def test_contradictory_filters_are_rejected(fields):
    with pytest.raises(UsageError):
        LogFilter(**fields)


@pytest.mark.parametrize("newest_first", [False, True])
def test_pagination_resumes_after_any_sighting_within_the_filter(store, newest_first):
    noon = datetime(2026, 7, 14, 12, tzinfo=UTC)
    for hours in (0, 1, 1, 1, 2, 3, 4):
        insert_sighting(store, started_at=noon + timedelta(hours=hours))
    log_filter = log.LogFilter(since=noon + timedelta(hours=1), until=noon + timedelta(hours=3))
    sighting_ids = [
        sighting.id
        for sighting in log.iter_sightings(store, log.LogFilter(), newest_first=newest_first)
    ]
    for index, after in enumerate(sighting_ids, 1):
        page = log.iter_sightings(store, log_filter, newest_first=newest_first, after=after)
        assert [sighting.id for sighting in page] == [
            sighting_id for sighting_id in sighting_ids[index:] if 2 <= sighting_id <= 5
        ]
