import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamrec.core.output_files import MAX_STEM_BYTES, create_output_file, make_file_stem
from streamrec.errors import OutputError


def test_file_appears_only_when_complete(tmp_path):
    path = tmp_path / "Ada.zip"
    with create_output_file(path, private=True) as temporary_path:
        temporary_path.write_text("complete")
        assert (temporary_path.name, path.exists()) == ("Ada.zip", False)
    assert list(tmp_path.iterdir()) == [path]
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("complete", 0o600)


def test_interruption_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), create_output_file(tmp_path / "a") as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_existing_file_or_dangling_link_is_refused_before_the_block(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("missing")
    for name in ("file", "link"):
        with (
            pytest.raises(OutputError, match="already exists"),
            create_output_file(tmp_path / name),
        ):
            pytest.fail("the block was entered")


def test_file_created_during_the_block_is_not_replaced(tmp_path):
    path = tmp_path / "a"
    with pytest.raises(OutputError, match="exists"), create_output_file(path) as temporary_path:
        temporary_path.write_text("output")
        path.write_text("original")
    assert path.read_text() == "original"


def test_missing_directory_is_reported(tmp_path):
    with (
        pytest.raises(OutputError, match="No such file or directory"),
        create_output_file(tmp_path / "missing" / "a"),
    ):
        pytest.fail("the block was entered")


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
@example("../a")
@example("..")
@example(" -rf")
@example("李" * 200)
@example("\udcff")
def test_stem_is_one_visible_path_component(text):
    stem = make_file_stem(text)
    assert 0 < len(stem.encode()) <= MAX_STEM_BYTES
    assert stem[0] not in ".-" and not set(stem) & set('/\\:*?"<>|\0\n')


@pytest.mark.parametrize(("text", "expected"), [("José 李", "José 李"), ("CON", "CON_")])
def test_stem_keeps_unicode_and_avoids_windows_device_names(text, expected):
    assert make_file_stem(text) == expected
