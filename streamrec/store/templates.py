"""The cache of gallery templates. Rows are keyed by model, so several models can share a file."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from streamrec.store.columns import decode_sample
from streamrec.store.database import Store
from streamrec.values import FaceSample, Templates

if TYPE_CHECKING:
    from sqlite_utils import Database


@dataclass(frozen=True)
class GalleryReader:
    """A view of the gallery within one read transaction."""

    version: int
    person_ids: dict[str, int]
    """Ids by name. An id is unaffected by renaming."""
    photo_counts: dict[str, int]
    missing_photo_ids: list[int]
    """The photos whose templates for this model are absent or have the wrong size."""
    read_templates: Callable[[int], bytes]
    """Return the concatenated templates of the next n photos, in the order of `photo_counts`."""


def get_gallery_version(store: Store) -> int:
    with store.read_transaction() as db:
        version: int = db.execute("SELECT gallery_version FROM state").fetchone()[0]
    return version


@contextmanager
def open_gallery(
    store: Store, model_id: str, name: str | None = None, size_bytes: int | None = None
) -> Iterator[GalleryReader]:
    """Provide a reader for the templates of all people, or only of `name`.

    `size_bytes` is the expected size of one photo's templates. A blob of another size would shift
    all later templates to other people.
    """
    from_clause = f"""FROM people JOIN photos ON person_id = people.id
        LEFT JOIN templates ON photo_id = photos.id AND model = :model
            AND typeof(vectors) = 'blob' AND length(vectors) = coalesce(:size, length(vectors))
        {"" if name is None else "WHERE name = :name"} ORDER BY people.id"""
    parameters = {"model": model_id, "name": name, "size": size_bytes}
    with store.read_transaction() as db:
        version = db.execute("SELECT gallery_version FROM state").fetchone()[0]
        with closing(db.cursor()) as cursor:
            cursor.row_factory = None
            query = f"SELECT name, people.id, photos.id, templates.rowid {from_clause}"
            rows = cursor.execute(query, parameters).fetchall()
            cursor.execute(f"SELECT vectors {from_clause}", parameters)
            yield GalleryReader(
                version=version,
                person_ids={row[0]: row[1] for row in rows},
                photo_counts=Counter(row[0] for row in rows),
                missing_photo_ids=[row[2] for row in rows if row[3] is None],
                read_templates=lambda count: b"".join(row[0] for row in islice(cursor, count)),
            )


def iter_photo_samples(store: Store, photo_ids: Sequence[int]) -> Iterator[tuple[int, FaceSample]]:
    """Yield the id and sample of each of `photo_ids` that is still enrolled."""
    for photo_id in photo_ids:
        with store.read_transaction() as db:
            row = db.execute("SELECT * FROM photos WHERE id = ?", [photo_id]).fetchone()
        if row:
            yield photo_id, decode_sample(row)


def save_templates(store: Store, model_id: str, templates: Sequence[tuple[int, Templates]]) -> None:
    """Cache pairs of photo id and templates, skipping photos that have been deleted."""
    with store.write_transaction() as db:
        for photo_id, vectors in templates:
            insert_templates(db, model_id, photo_id, vectors)


def insert_templates(db: Database, model_id: str, photo_id: int, vectors: Templates) -> None:
    blob = vectors.tobytes()
    db.execute(
        "INSERT OR REPLACE INTO templates SELECT id, ?, ?, ? FROM photos WHERE id = ?",
        [model_id, blob, zlib.crc32(blob), photo_id],
    )
