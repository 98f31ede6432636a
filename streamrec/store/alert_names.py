"""The person whom each name in an alert rule denotes, which persists after a rename or a merge."""

import hashlib
from collections.abc import Iterable

from streamrec.core.names import normalize_name
from streamrec.store.database import Store


def resolve_alert_names(store: Store, names: Iterable[str]) -> dict[str, int]:
    """Return the person id of each name that is enrolled, or was when it was last resolved."""
    person_ids, changed_rows = {}, []
    with store.read_transaction() as db:
        for name in names:
            normalized_name = normalize_name(name)
            digest = hashlib.sha256(normalized_name.encode()).hexdigest()
            enrolled_id, stored_id = db.execute(
                """SELECT (SELECT id FROM people WHERE name = ?),
                    (SELECT person_id FROM alert_names WHERE name_digest = ?)""",
                [normalized_name, digest],
            ).fetchone()
            if person_id := enrolled_id or stored_id:
                person_ids[name] = person_id
            if person_id != stored_id:
                changed_rows.append((digest, person_id))
    if changed_rows:
        with store.write_transaction() as db:
            query = "INSERT OR REPLACE INTO alert_names SELECT ?, id FROM people WHERE id = ?"
            db.conn.executemany(query, changed_rows)
    return person_ids
