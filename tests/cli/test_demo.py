def test_demo_identifies_a_small_face_and_creates_no_database(cli, database_path):
    result = cli("demo", "--json")
    near_sighting, far_sighting = result.records
    assert result.exit_code == 0
    assert (near_sighting["name"], far_sighting["name"]) == (None, "Grace Hopper")
    assert far_sighting["box"][2] < 40
    assert "generated" in result.stderr and not database_path.exists()
