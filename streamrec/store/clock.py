"""The time by which data expires. It ignores a system clock that is briefly far ahead."""

import logging
from datetime import UTC, datetime, timedelta

from streamrec.store.columns import decode_time, encode_time
from streamrec.store.database import Store

logger = logging.getLogger(__name__)

MAX_TRUSTED_STEP = timedelta(days=60)
"""A larger step since the database was last used is either a wrong clock or a long pause."""
CONFIRMATION_PERIOD = timedelta(days=1)
"""A larger step is accepted once the clock has kept to it for this long."""


def read_trusted_time(store: Store) -> datetime:
    """Return the current time, or the last trusted time while a forward step is unconfirmed."""
    now = datetime.now(UTC)
    with store.read_transaction() as db:
        row = db.execute("SELECT clock_trusted_at, clock_stepped_at FROM state").fetchone()
    trusted_at, stepped_at = decode_time(row[0]), row[1] and decode_time(row[1])
    if stepped_at and now - stepped_at >= CONFIRMATION_PERIOD:
        trusted_at = stepped_at
    if now - trusted_at <= MAX_TRUSTED_STEP:
        # At most one write per period, so that commands which only read need no write lock.
        if stepped_at or abs(now - trusted_at) >= CONFIRMATION_PERIOD:
            _save_clock_state(store, now, None)
        return now
    if not stepped_at or not timedelta() <= now - stepped_at < CONFIRMATION_PERIOD:
        logger.warning("The clock advanced by %d days; expiry is delayed", (now - trusted_at).days)
        _save_clock_state(store, trusted_at, now)
    return trusted_at


def _save_clock_state(store: Store, trusted_at: datetime, stepped_at: datetime | None) -> None:
    with store.write_transaction() as db:
        db.execute(
            "UPDATE state SET clock_trusted_at = ?, clock_stepped_at = ?",
            [encode_time(trusted_at), stepped_at and encode_time(stepped_at)],
        )
