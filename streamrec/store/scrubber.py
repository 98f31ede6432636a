"""A program that zeroes the unallocated region of every b-tree page of a database.

`PRAGMA secure_delete` zeroes deleted cells and freed pages. But when SQLite rebuilds a page while
balancing a b-tree, copies of its cells remain between the cell pointer array and the cell content
area, and they outlive their rows. The only SQL that removes them is VACUUM, which rewrites the
whole file. SQLite never interprets this region (https://sqlite.org/fileformat.html, section 1.6).

This is a separate process because closing a file releases all POSIX locks that the process holds
on it, including those of SQLite connections. It takes the write lock itself, so that it cannot
outlive the lock if its parent is killed.
"""

import mmap
import struct
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from streamrec.errors import StoreError
from streamrec.store.database import Store

EXIT_READER_ACTIVE = 75

_INTERIOR_PAGE_TYPES, _LEAF_PAGE_TYPES = (2, 5), (10, 13)
_PAGE_HEADER = struct.Struct(">BxxHHxI")  # type, cell count, content offset, rightmost child


def scrub_database(path: Path) -> bool:
    """Scrub the file. Return False, without doing so, if a reader prevents a full checkpoint."""
    # The exit order closes the file and its mapping after the connections.
    with (
        ExitStack() as stack,
        closing(Store(path, create=False)) as store,
        store.lock_and_checkpoint() as (db, is_complete),
    ):
        if is_complete:
            # With the lock held and no frame left to copy, no other process writes to the file.
            file = stack.enter_context(path.open("r+b"))
            content = stack.enter_context(mmap.mmap(file.fileno(), 0))
            rows = db.execute("SELECT rootpage FROM sqlite_master WHERE rootpage").fetchall()
            page_size = db.execute("PRAGMA page_size").fetchone()[0]
            for offset, length in find_residues(content, page_size, (row[0] for row in rows)):
                content[offset : offset + length] = bytes(length)
            content.flush()
            store.invalidate_page_caches(db)
        return is_complete


def find_residues(
    content: mmap.mmap | bytes, page_size: int, root_pages: Iterable[int]
) -> list[tuple[int, int]]:
    """Return the offset and length of each unallocated region that is not all zeros.

    Raise `StoreError` unless every page that is reachable from `root_pages` is a b-tree page.
    """
    residues, pending_pages, visited_pages = [], list(root_pages), set()
    while pending_pages:
        page_number = pending_pages.pop()
        offset = (page_number - 1) * page_size
        if page_number in visited_pages or not 0 < offset <= len(content) - page_size:
            raise _make_damage_error(page_number)
        visited_pages.add(page_number)
        page_type, cell_count, end, last_child = _PAGE_HEADER.unpack_from(content, offset)
        is_interior = page_type in _INTERIOR_PAGE_TYPES
        header_size = 12 if is_interior else 8
        start, end = header_size + 2 * cell_count, end or 65_536
        if not (is_interior or page_type in _LEAF_PAGE_TYPES) or not start <= end <= page_size:
            raise _make_damage_error(page_number)
        has_residue = content[offset + start : offset + end] != bytes(end - start)
        if not (is_interior or has_residue):
            continue
        cell_offsets = struct.unpack_from(f">{cell_count}H", content, offset + header_size)
        if min(cell_offsets, default=end) < end:
            raise _make_damage_error(page_number)
        if has_residue:
            residues.append((offset + start, end - start))
        if is_interior:
            # Reversed, so that pages are visited in key order, which is mostly the file's order.
            pending_pages.append(last_child)
            pending_pages += (
                int.from_bytes(content[offset + cell_offset : offset + cell_offset + 4])
                for cell_offset in reversed(cell_offsets)
            )
    return residues


def _make_damage_error(page_number: int) -> StoreError:
    return StoreError(f"Page {page_number} of the database is damaged; restore it from a backup.")


if __name__ == "__main__":
    try:
        sys.exit(0 if scrub_database(Path(sys.argv[1])) else EXIT_READER_ACTIVE)
    except (StoreError, OSError) as error:
        sys.exit(str(error))
