from streamrec.matching.cohort import Cohort


def test_evicts_least_recently_added_member():
    cohort = Cohort(max_size=3)
    for key, features in [(1, "a"), (2, "b"), (3, "c"), (1, "new a"), (4, "d")]:
        cohort.add_member(key, features)
    assert cohort.list_features() == ["c", "new a", "d"]
    assert cohort.list_features(exclude={1}) == ["c", "d"]
    cohort.remove_member(3)
    cohort.remove_member(99)
    assert len(cohort) == 2
