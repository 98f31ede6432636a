import pytest

from streamrec import Box
from streamrec.errors import OutputError
from streamrec.service.editing import replace_ignore_zones, write_atomically
from streamrec.service.toml_tables import read_toml_text

ZONES = [Box(1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[[camera]]\nsource = 0 # desk\n\n# door\n[[camera]]\nsource = 1\n",
            "[[camera]]\nsource = 0 # desk\nignore = [[1, 2, 3, 4]]\n\n# door\n"
            "[[camera]]\nsource = 1\n",
        ),
        (
            "[[camera]]\nsource = 0\nenabled = false\n[server]\n[[camera]]\nsource = 1",
            "[[camera]]\nsource = 0\nenabled = false\n[server]\n[[camera]]\nsource = 1\n"
            "ignore = [[1, 2, 3, 4]]",
        ),
        (
            "[[camera]]\nsource = 0\nignore = [\n  [1, 2, 3, 4], # poster\n  [5, 5, 5, 5],\n]\n",
            "[[camera]]\nsource = 0\nignore = [\n  [1, 2, 3, 4], # poster\n]\n",
        ),
        ("camera = [{source = 0}]", "camera = [{source = 0,ignore = [[1, 2, 3, 4]]}]"),
    ],
)
def test_only_the_zones_change(text, expected):
    assert replace_ignore_zones(text, 0, ZONES) == expected


def test_bom_line_endings_mode_and_symbolic_link_are_preserved(tmp_path):
    (target_path := tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[[camera]]\r\nsource = 0\r\n")
    expected = target_path.read_bytes() + b"ignore = [[1, 2, 3, 4]]\r\n"
    target_path.chmod(0o640)
    (path := tmp_path / "link.toml").symlink_to(target_path)
    write_atomically(path, replace_ignore_zones(read_toml_text(path), 0, ZONES))
    assert (target_path.read_bytes(), target_path.stat().st_mode & 0o777) == (expected, 0o640)
    assert sorted(tmp_path.iterdir()) == [target_path, path]


def test_write_failure_is_an_output_error(tmp_path):
    with pytest.raises(OutputError, match="cannot be written"):
        write_atomically(tmp_path / "missing" / "a.toml", "")
