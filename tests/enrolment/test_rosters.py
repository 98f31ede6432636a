import os
import subprocess
import sys
import unicodedata

import pytest

from streamrec.enrolment.rosters import read_csv_roster, read_directory_roster
from streamrec.errors import SourceError


def read_roster_text(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "roster.csv").write_bytes(text.encode(encoding))
    return read_csv_roster(path)


@pytest.mark.parametrize(
    "text",
    [
        'name,path\n"Li, Zoë",a/1.jpg\n李雷,2.jpg\n"Li, Zoë",3.jpg\n',
        "\ufeffStaff, 2027;;\r\n;;\r\nPath; NAME ;Note\r\na\\1.jpg;Li, Zoë;x\r\n;;\r\n"
        "2.jpg;李雷\r\n3.jpg;Li, Zoe\u0308;\r\n\r\n",
        "Full Name\tPhoto\rLi, Zoë\ta/1.jpg\r李雷\t2.jpg\rLi,\xa0Zoë\t3.jpg",
        'sep=,\nname, path\n"Li, Zoë", "a/1.jpg"\n李雷 , 2.jpg,,\n"Li, Zoë",3.jpg',
    ],
)
def test_csv_dialects_give_the_same_roster(tmp_path, text):
    roster = read_roster_text(tmp_path, text)
    assert roster.errors == []
    assert roster.people == {
        "Li, Zoë": [tmp_path / "a/1.jpg", tmp_path / "3.jpg"],
        "李雷": [tmp_path / "2.jpg"],
    }


@pytest.mark.parametrize(("disk_form", "csv_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_listed_path_resolves_in_any_unicode_normal_form(tmp_path, disk_form, csv_form):
    photo = tmp_path / unicodedata.normalize(disk_form, "Zoë.jpg")
    photo.touch()
    csv_path = tmp_path / "staff.csv"
    csv_path.write_text(unicodedata.normalize(csv_form, "name,path\nZoë,Zoë.jpg\n"), "utf-8")
    assert read_csv_roster(csv_path).people["Zoë"][0].samefile(photo)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux encodes paths by the locale")
def test_path_that_the_locale_cannot_encode_reports_the_fix(tmp_path):
    (csv_path := tmp_path / "staff.csv").write_text("name,path\nZoë,Zoë.jpg\n", "utf-8")
    process = subprocess.run(
        [sys.executable, "-m", "streamrec", "enroll", "--csv", csv_path, "--db", tmp_path / "f.db"],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"},
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 1
    assert process.stderr.endswith("cannot encode the path Zoë.jpg; set LC_ALL=C.UTF-8.\n")


@pytest.mark.parametrize("heading", ["ID", "employee_id", "Staff No.", "StudentID"])
def test_one_name_with_two_ids_is_refused(tmp_path, heading):
    text = f"{heading},name,path\n7,Jo Li,a.jpg\n8,Jo Li,b.jpg\n7,Jo Li,c.jpg\n,Jo Li,d.jpg\n"
    roster = read_roster_text(tmp_path, text)
    assert [path.stem for path in roster.people["Jo Li"]] == ["a", "c", "d"]
    assert "line 3 gives 'Jo Li' the id '8', but line 2 gives '7'" in str(*roster.errors)


def test_invalid_rows_are_reported_by_line_and_valid_rows_are_kept(tmp_path):
    roster = read_roster_text(
        tmp_path, "Title\nname,path\nAda,\n,b.jpg\nCy,c.jpg\nDi,rtsp://u:secret@host/\n"
    )
    assert list(roster.people) == ["Cy"]
    assert [str(error).partition(", ")[2] for error in roster.errors] == [
        "line 3 has no path.",
        "line 4 has no name.",
        "line 6 must give the path of a file.",
    ]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("name,path\nZoë,a.jpg", "cp1252", "save it as 'CSV UTF-8'"),
        ("Ada,a.jpg\n", "utf-8", "needs a header row"),
        ("name,path\n", "utf-8", "has no rows"),
        ("name,path\nLi, Zoë,a.jpg", "utf-8", "line 2 has more cells"),
        ("", "utf-8", "is empty"),
    ],
)
def test_malformed_roster_raises(tmp_path, text, encoding, message):
    with pytest.raises(SourceError, match=message):
        read_roster_text(tmp_path, text, encoding)


def test_directory_entries_are_verbatim_names_and_other_files_are_ignored(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Zoë")
    for directory_name in ("Ada_L 2", decomposed, "__MACOSX"):
        (tmp_path / directory_name).mkdir()
    for file_name in (
        "Zoë.JPG",
        "J. R. Smith.png",
        ".DS_Store",
        "._x.jpg",
        "Thumbs.db",
        "notes.txt",
    ):
        (tmp_path / file_name).touch()
    people = read_directory_roster(tmp_path).people
    assert {name: len(paths) for name, paths in people.items()} == {
        "Ada_L 2": 1,
        "J. R. Smith": 1,
        "Zoë": 2,
    }
