"""The embedder setting that is stored in the database."""

from streamrec.core.models import SFACE
from streamrec.core.settings import NO_EMBEDDER
from streamrec.store.database import Store


def load_embedder_setting(store: Store) -> str | None:
    """Return the path of the database's custom embedder, or None for `auto`."""
    with store.read_transaction() as db:
        embedder: str | None = db.execute("SELECT embedder FROM state").fetchone()[0]
    return None if embedder == SFACE.name else embedder  # format 1 also stored this name


def save_embedder_setting(store: Store, embedder: str | None) -> None:
    """Store the resolved setting `embedder` if it is a path, and otherwise clear the stored one."""
    path = None if embedder in (SFACE.name, NO_EMBEDDER) else embedder
    if path != load_embedder_setting(store):
        with store.write_transaction() as db:
            db.execute("UPDATE state SET embedder = ?", [path])
