"""Synthetic sightings in real recordings, for tests of clips and subtitles."""

import csv
import io

from streamrec.store.runs import RunWriter
from tests.support.rows import get_person_ids, make_snapshot


def log_recording(store, path, *intervals):
    """Log one sighting in the file `path` for each (name, start_s, end_s), and return them."""
    writer = RunWriter(store, str(path), live=False, path=path)
    sightings = [
        writer.save_snapshot(
            make_snapshot(index, name, None, start_s, end_s), get_person_ids(store), in_view=False
        )
        for index, (name, start_s, end_s) in enumerate(intervals)
    ]
    writer.end_run(complete=True)
    return sightings


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
