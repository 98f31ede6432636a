from tests.support.rows import enroll_person


def test_people_lists_a_renamed_person(store, cli):
    enroll_person(store, "bea", 1, 2)
    enroll_person(store, "Cy", 3)
    assert cli("rename", "Cy", "Ada").exit_code == 0
    assert cli("people", "--json").records == [
        {"name": "Ada", "photos": 1},
        {"name": "bea", "photos": 2},
    ]
    assert cli("rename", "Cy", "Di").exit_code == 1
