import pytest

from streamrec import Box, Camera, read_configuration
from streamrec.errors import UsageError
from streamrec.service import Service
from tests.support.waiting import wait_until


@pytest.fixture
def messages():
    return []


@pytest.fixture
def service(recognizer, tmp_path, camera_url, messages):
    path = tmp_path / "streamrec.toml"
    path.write_text("".join(format_camera(label, camera_url) for label in "abc"))
    with Service(
        recognizer, read_configuration(path), path=path, report=messages.append
    ) as service:
        wait_for_frames(service)
        yield service


def format_camera(label, url):
    return f'[[camera]]\nlabel = "{label}"\nsource = "{url}"\n'


def poll_until(service, condition):
    wait_until(lambda: (service.poll(0), condition())[1])


def wait_for_frames(service):
    poll_until(service, lambda: all(watcher.frame_count for watcher in service.monitor.watchers))


def test_reload_restarts_only_the_changed_cameras(service, camera_url, messages):
    unchanged, changed, removed = service.monitor.watchers
    tables = [format_camera(label, camera_url) for label in "dab"]
    service.path.write_text("".join(tables) + "rotate = 180")
    poll_until(service, lambda: messages)
    wait_for_frames(service)
    watchers = service.monitor.watchers_by_id
    assert {key: watchers[key].camera.label for key in watchers} == {3: "d", 0: "a", 1: "b"}
    assert watchers[0] is unchanged and not unchanged.ended
    assert watchers[1].camera.rotate == 180 and changed.ended
    poll_until(service, lambda: removed.ended)


def test_invalid_file_is_reported_once_and_changes_nothing(service, messages):
    watchers, valid_text = service.monitor.watchers, service.path.read_text()
    for text, cause in [("[[camera]\n", "line 1"), ("", "is empty"), ("[[alert]]", "requires")]:
        messages.clear()
        service.path.write_text(text)
        poll_until(service, lambda: messages)
        for _ in range(3):
            service.poll(0)
        assert len(messages) == 1 and cause in messages[0] and cause in service.reload_error
        with pytest.raises(UsageError, match=cause):
            service.save_ignore_zones(watchers[0].camera, [])
        assert service.path.read_text() == text
    service.path.write_text(valid_text)
    poll_until(service, lambda: service.reload_error is None)
    assert service.monitor.watchers == watchers


def test_zones_are_validated_saved_and_applied(service):
    camera, zones = service.monitor.watchers[1].camera, (Box(0, 0, 20, 10),)
    with pytest.raises(UsageError, match="positive width"):
        service.save_ignore_zones(camera, [Box(0, 0, 0, 0)])
    with pytest.raises(UsageError, match="exactly one"):
        service.save_ignore_zones(Camera("other.mp4"), zones)
    service.save_ignore_zones(camera, zones)
    assert service.monitor.watchers_by_id[1].camera.ignore == zones
    assert [saved.ignore for saved in read_configuration(service.path).cameras] == [(), zones, ()]
