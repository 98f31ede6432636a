"""Writing the log. A run is one pass over one source, until its end or a crash."""

import logging
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamrec.core.names import format_path
from streamrec.errors import StoreError
from streamrec.store import batches, corrections, erasure, labels, recordings, vectors
from streamrec.store.columns import encode_location, encode_sample, encode_time, insert_row
from streamrec.store.database import Store
from streamrec.store.locks import FileLock
from streamrec.store.log import decode_outage, decode_sighting
from streamrec.store.recordings import RecordingFile
from streamrec.values import FaceSample, Outage, Sighting, TrackSnapshot

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

NOT_WATCHED = "not being watched"


@dataclass(frozen=True)
class _StoredTrack:
    """The stored state of an open track."""

    sighting_id: int | None = None
    """None before the first write, and after an erasure."""
    is_erased: bool = False
    min_start_s: float = 0
    """The end of the erased part of the track."""
    person_id: int | None = None
    """The match at the last write."""
    max_person_id: int = 0
    """The highest id at the last write. Only a person enrolled later ends an erasure."""
    sample_ids: dict[int, int] = field(default_factory=dict)
    """Ids in the `shots` table, keyed by frame index."""


class RunWriter:
    """The writer of one run. It is not thread-safe, and `end_run` must be called exactly once."""

    def __init__(
        self,
        store: Store,
        source: str,
        *,
        live: bool,
        path: Path | RecordingFile | None = None,
        plan: str | None = None,
        checkpoint: batches.Checkpoint | None = None,
    ) -> None:
        self._store, self.source = store, format_path(source)
        self._stored_tracks: dict[int, _StoredTrack] = {}  # keyed by track id
        self.reached_s = checkpoint.reached_s if checkpoint else 0.0
        """The caller's position in the source, stored with every heartbeat."""
        file = recordings.register_recording(store, path) if isinstance(path, Path) else path
        self._fingerprint = fingerprint = file and file.fingerprint
        stored_path = format_path(file.path) if file else None
        with store.write_transaction() as db:
            if file:
                self.source = labels.disambiguate_label(
                    db, self.source, format_path(file.path), file.fingerprint
                )
            if checkpoint:
                self.run_id = batches.resume_run(db, checkpoint, source, stored_path)
            else:
                query = "SELECT 1 FROM runs WHERE fingerprint = ? AND shown"
                row = {
                    "source": self.source,
                    "live": live,
                    "path": stored_path,
                    "fingerprint": fingerprint,
                    "started_at": encode_time(),
                    "alive_at": encode_time(),
                    "plan": plan,
                    "shown": db.execute(query, [fingerprint]).fetchone() is None,
                }
                self.run_id = insert_row(db, "runs", row)
            # Lock before the commit; otherwise another process could treat this run as crashed.
            lock = _try_lock_run(store, self.run_id)
            if lock is None:
                raise StoreError(f"A lock file cannot be created next to {store.path}.")
            self._lock = lock
        logger.debug("Started run %d at %.3f s", self.run_id, self.reached_s)

    def save_snapshot(
        self,
        snapshot: TrackSnapshot,
        person_ids: Mapping[str, int],
        *,
        in_view: bool,
        times: tuple[datetime, datetime] | None = None,
        model_id: str | None = None,
    ) -> Sighting | None:
        """Store the latest state of a track. Return None if it has been erased.

        `person_ids` maps names to ids as of the gallery version that produced the match.
        `times` are the wall-clock start and end. If `model_id` is given, the features of a
        terminated track are cached for review.
        """
        match, track_id = snapshot.match, snapshot.track_id
        columns: dict[str, Any] = encode_location(snapshot.samples[0]) | {
            "person_id": match.name and person_ids[match.name],
            "candidate_id": match.candidate and person_ids[match.candidate],
            "score": None if match.score is None else round(float(match.score), 4),
            "descriptor": match.descriptor,
            "start_s": round(float(snapshot.start_s), 3),
            "end_s": round(float(snapshot.end_s), 3),
            "started_at": times and encode_time(times[0]),
            "ended_at": times and encode_time(times[1]),
            "in_view": in_view,
            "quality": float(snapshot.samples[0].quality),
        }
        sighting = None
        with self._store.write_transaction() as db:
            self._update_heartbeat(db)
            stored_track = self._stored_tracks.get(track_id, _StoredTrack())
            stored_track = self._upsert_sighting(db, stored_track, columns, times)
            if sighting_id := stored_track.sighting_id:
                stored_track = _save_samples(db, stored_track, snapshot.samples)
                if model_id and not in_view:
                    vectors.insert_features(db, model_id, sighting_id, snapshot.features)
                sighting = _select_sighting(db, sighting_id)
        if in_view:
            self._stored_tracks[track_id] = stored_track
        else:
            self._stored_tracks.pop(track_id, None)
        return sighting

    def write_heartbeat(self) -> None:
        """Record that the run is alive. After a crash, the outage starts at the last heartbeat."""
        with self._store.write_transaction() as db:
            self._update_heartbeat(db)

    def begin_outage(self, at: datetime, reason: str) -> Outage:
        with self._store.write_transaction() as db:
            self._update_heartbeat(db)
            return _insert_outage(db, self.source, encode_time(at), reason)

    def end_outage(self, at: datetime) -> Outage | None:
        """End and return the source's ongoing outage, which an earlier run may have begun."""
        with self._store.write_transaction() as db:
            self._update_heartbeat(db)
            return _close_outage(db, self.source, encode_time(at))

    def end_run(self, *, complete: bool) -> None:
        """Close the run and release its lock. `complete` means that the whole source was read."""
        try:
            with self._store.write_transaction() as db:
                self._update_heartbeat(db)
                # Another process changes the fingerprint if it finds that the file has grown.
                query = "SELECT 1 FROM runs WHERE id = ? AND fingerprint IS ?"
                is_current = db.execute(query, [self.run_id, self._fingerprint]).fetchone()
                _close_run(db, self.run_id, complete and is_current is not None)
        finally:
            self._lock.release_and_delete()
        logger.debug("Ended run %d at %.3f s, complete=%s", self.run_id, self.reached_s, complete)

    def _update_heartbeat(self, db: Database) -> None:
        db.execute(
            "UPDATE runs SET alive_at = ?, reached_s = ? WHERE id = ?",
            [encode_time(), float(self.reached_s), self.run_id],
        )

    def _upsert_sighting(
        self,
        db: Database,
        track: _StoredTrack,
        columns: dict[str, Any],
        times: tuple[datetime, datetime] | None,
    ) -> _StoredTrack:
        person_id = columns["person_id"]
        is_person_deleted = person_id and not _is_enrolled(db, person_id)
        if not _is_enrolled(db, columns["candidate_id"]):
            columns |= {"candidate_id": None, "score": None}
        query = "SELECT id, person_id, candidate_id, score, by_hand FROM sightings WHERE id = ?"
        row = db.execute(query, [track.sighting_id]).fetchone()
        if row and is_person_deleted and not row["person_id"] and person_id != track.person_id:
            # The person was forgotten before this identification could be stored.
            erasure.delete_sightings(db, [row["id"]])
            row = None
        if row is None and (track.sighting_id or track.is_erased):
            if is_person_deleted or (person_id or 0) <= track.max_person_id:
                return replace(
                    track, sighting_id=None, is_erased=True, min_start_s=columns["end_s"]
                )
            track = _StoredTrack(
                min_start_s=track.min_start_s if track.is_erased else columns["end_s"]
            )
        if (erased_s := track.min_start_s - columns["start_s"]) > 0:
            columns["start_s"] = track.min_start_s
            columns["started_at"] = times and encode_time(times[0] + timedelta(seconds=erased_s))
        if row:
            # A row outlives its matched person if people were merged or a naming was undone.
            if is_person_deleted or (row["by_hand"] and row["person_id"]):
                columns |= {key: row[key] for key in ("person_id", "candidate_id", "score")}
            elif corrections.is_rejected(db, row["id"], person_id):
                columns["person_id"] = None
            assignments = ", ".join(f"{column} = :{column}" for column in columns)
            query = f"UPDATE sightings SET {assignments} WHERE id = :id"
            db.execute(query, columns | {"id": track.sighting_id})
        elif is_person_deleted:
            return track
        else:
            # Read for each row, because another process can change both during the run.
            run = db.execute(
                """SELECT source, coalesce(keep_faces, 0) AS keep_faces
                FROM runs LEFT JOIN recordings USING (fingerprint) WHERE id = ?""",
                [self.run_id],
            ).fetchone()
            columns |= dict(run) | {"run_id": self.run_id, "logged_at": encode_time()}
            track = replace(track, sighting_id=insert_row(db, "sightings", columns))
        (max_person_id,) = db.execute("SELECT coalesce(max(id), 0) FROM people").fetchone()
        return replace(track, person_id=person_id, max_person_id=max_person_id)


def recover_crashed_runs(store: Store) -> None:
    """Close the runs whose process has terminated, as of their last heartbeat."""
    with store.read_transaction() as db:
        rows = db.execute("SELECT id FROM runs WHERE status = 'running'").fetchall()
    for (run_id,) in rows:
        if lock := _try_lock_run(store, run_id):
            try:
                with store.write_transaction() as db:
                    _close_run(db, run_id, complete=False)
            finally:
                lock.release_and_delete()
            logger.info("Closed run %d, whose lock was no longer held", run_id)


def _try_lock_run(store: Store, run_id: int) -> FileLock | None:
    return FileLock.try_acquire(store, f"run{run_id}")


def _is_enrolled(db: Database, person_id: int | None) -> bool:
    return db.execute("SELECT 1 FROM people WHERE id = ?", [person_id]).fetchone() is not None


def _save_samples(
    db: Database, stored_track: _StoredTrack, samples: tuple[FaceSample, ...]
) -> _StoredTrack:
    """Insert the samples that are not yet stored, and delete stored ones not in `samples`."""
    sighting_id, old_ids = stored_track.sighting_id, stored_track.sample_ids
    new_ids = {
        frame_index: old_ids.get(frame_index)
        or insert_row(db, "shots", encode_sample(sample) | {"sighting_id": sighting_id})
        for frame_index, sample in {sample.frame_index: sample for sample in samples}.items()
    }
    for frame_index in old_ids.keys() - new_ids.keys():
        db.execute("DELETE FROM shots WHERE id = ?", [old_ids[frame_index]])
    return replace(stored_track, sample_ids=new_ids)


def _select_sighting(db: Database, sighting_id: int) -> Sighting:
    """Read a sighting from its table, since the `log` view omits hidden runs."""
    row = db.execute(
        """SELECT *, (SELECT name FROM people WHERE id = person_id) AS name,
            (SELECT name FROM people WHERE id = candidate_id) AS candidate
        FROM sightings WHERE id = ?""",
        [sighting_id],
    ).fetchone()
    return decode_sighting(row)


def _close_run(db: Database, run_id: int, complete: bool) -> None:
    run = db.execute("SELECT * FROM runs WHERE id = ? AND status = 'running'", [run_id]).fetchone()
    if run is None:
        return
    status = "complete" if complete else "stopped"
    db.execute("UPDATE runs SET status = ? WHERE id = ?", [status, run_id])
    db.execute("UPDATE sightings SET in_view = 0 WHERE run_id = ? AND in_view = 1", [run_id])
    if complete:
        query = "UPDATE recordings SET is_complete = 1 WHERE fingerprint = ?"
        db.execute(query, [run["fingerprint"]])
    if run["fingerprint"] and (complete or _has_most_progress(db, run)):
        query = "SELECT id FROM runs WHERE fingerprint = :fingerprint AND shown AND id != :id"
        for (old_run_id,) in db.execute(query, dict(run)).fetchall():
            corrections.transfer_corrections(db, old_run_id, run_id)
        db.execute("UPDATE runs SET shown = (id = :id) WHERE fingerprint = :fingerprint", dict(run))
        db.execute(
            "DELETE FROM runs WHERE fingerprint = ? AND NOT shown AND status != 'running'",
            [run["fingerprint"]],
        )
    if run["live"]:
        is_still_watched, last_alive_at = db.execute(
            "SELECT max(status = 'running'), max(alive_at) FROM runs WHERE source = ? AND live",
            [run["source"]],
        ).fetchone()
        if not is_still_watched:
            _insert_outage(db, run["source"], last_alive_at, NOT_WATCHED)


def _has_most_progress(db: Database, run: sqlite3.Row) -> bool:
    """Return whether no run of the same recording is complete or has a higher `reached_s`."""
    cursor = db.execute(
        """SELECT 1 FROM runs WHERE fingerprint = :fingerprint
        AND (status = 'complete' OR reached_s > :reached_s)""",
        dict(run),
    )
    return cursor.fetchone() is None


def _insert_outage(db: Database, source: str, started_at: str, reason: str) -> Outage:
    _close_outage(db, source, started_at)
    row = {"source": source, "started_at": started_at, "reason": reason}
    outage_id = insert_row(db, "outages", row)
    return decode_outage(db.execute("SELECT * FROM outages WHERE id = ?", [outage_id]).fetchone())


def _close_outage(db: Database, source: str, ended_at: str) -> Outage | None:
    rows = db.execute(
        "UPDATE outages SET ended_at = max(?, started_at) WHERE source = ? AND ended_at IS NULL "
        "RETURNING *",
        [ended_at, source],
    ).fetchall()
    return decode_outage(rows[0]) if rows else None
