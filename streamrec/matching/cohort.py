"""The recent faces of one source, which normalize the score of a probe from that source."""

from collections.abc import Container, Hashable

from streamrec.values import AggregatedFeatures

MAX_COHORT_SIZE = 40


class Cohort[Key: Hashable]:
    """The features of the `max_size` most recently added tracks or identities, one per key."""

    def __init__(self, max_size: int = MAX_COHORT_SIZE) -> None:
        self._max_size = max_size
        self._members: dict[Key, AggregatedFeatures] = {}

    def __len__(self) -> int:
        return len(self._members)

    def add_member(self, key: Key, features: AggregatedFeatures) -> None:
        """Add or replace `key` as the newest member, and evict the oldest beyond `max_size`."""
        self.remove_member(key)
        self._members[key] = features
        if len(self._members) > self._max_size:
            del self._members[next(iter(self._members))]

    def remove_member(self, key: Key) -> None:
        """Remove `key` if it is a member."""
        self._members.pop(key, None)

    def list_features(self, exclude: Container[Key] = ()) -> list[AggregatedFeatures]:
        """Return the features of the members whose keys are not in `exclude`, oldest first."""
        return [features for key, features in self._members.items() if key not in exclude]
