from tests.support.rows import enroll_person
from tests.support.scenes import write_clip


def test_doctor_reports_remedies(store, cli, database_path, monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    enroll_person(store, "Ada")
    result = cli("doctor", write_clip(tmp_path / "a.mp4", (1,)), "--json")
    assert result.exit_code == 0
    findings = {finding["check"]: finding for finding in result.records}
    del findings["window"]
    assert {check: finding["result"] for check, finding in findings.items()} == dict.fromkeys(
        ["libraries", "database", "weights", "camera"], "ok"
    ) | {"models": "note", "faces": "note"}

    database_path.chmod(0o644)
    result = cli("doctor", "99")
    assert result.exit_code == 1 and "chmod 600" in result.stdout and "plugged in" in result.stdout
