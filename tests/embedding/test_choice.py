import shutil
import subprocess
import sys

import pytest

import streamrec
from streamrec.core.models import MODELS, SFACE, YUNET, ModelCallbacks
from streamrec.core.settings import Settings
from streamrec.embedding.choice import resolve_models
from streamrec.errors import SetupError
from streamrec.store.embedder import load_embedder_setting, save_embedder_setting
from tests.support.hub import run_hub
from tests.support.samples import HOPPER


@pytest.fixture
def download_directory(tmp_path, monkeypatch):
    """The default models directory, which is empty, with `auto` for both models."""
    for name in ("DETECTOR", "EMBEDDER", "MODELS_DIR"):
        monkeypatch.delenv(f"STREAMREC_{name}", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (directory := tmp_path / "streamrec").mkdir()
    return directory


@pytest.fixture
def empty_hub(monkeypatch):
    with run_hub(monkeypatch) as server:
        yield server


@pytest.fixture
def hub(models_directory, empty_hub):
    for model in MODELS:
        empty_hub.add_model(model, (models_directory / model.file_name).read_bytes())
    return empty_hub


def test_first_command_announces_one_download_and_uses_both_models(cli, hub, download_directory):
    created_notice, download_notice = cli("enroll", "Grace", HOPPER).stderr.splitlines()
    assert created_notice.startswith("Created")
    assert download_notice.startswith("Downloading yunet (0.2 MB, MIT) and sface (10.7 MB")
    result = cli("identify", HOPPER, "--json")
    assert (result.records[0]["descriptor"], result.stderr) == ("scbp+sface", "")
    assert [(model["name"], model["present"]) for model in cli("models", "--json").records] == [
        ("yunet", True),
        ("sface", True),
    ]
    assert len(hub.requested_paths) == 2


def test_concurrent_processes_download_each_model_once(hub, download_directory):
    command = [sys.executable, "-m", "streamrec", "models", "--download"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert sorted(hub.requested_paths) == sorted(hub.files)


def test_sface_from_the_previous_release_is_not_downloaded_again(
    hub, download_directory, models_directory
):
    shutil.copy(models_directory / SFACE.file_name, download_directory)
    settings = resolve_models(Settings())
    assert (settings.detector, settings.embedder) == ("yunet", "sface")
    assert [path.rpartition("/")[2] for path in hub.requested_paths] == [YUNET.file_name]


def test_failed_download_falls_back_with_one_line_and_is_not_repeated(
    store, cli, empty_hub, download_directory
):
    assert cli("enroll", "Grace", HOPPER).stderr.count("\n") == 2
    result = cli("identify", HOPPER, "--json")
    assert (result.records[0]["name"], result.records[0]["descriptor"]) == ("Grace", "scbp")
    (notice,) = result.stderr.splitlines()
    assert "built-in configuration" in notice and "streamrec models --download" in notice
    assert len(empty_hub.requested_paths) == 1
    assert cli("models", "--download").exit_code == 1
    assert len(empty_hub.requested_paths) == 2


def test_each_model_falls_back_independently(download_directory, models_directory):
    shutil.copy(models_directory / YUNET.file_name, download_directory)
    fallbacks = []
    callbacks = ModelCallbacks(on_fallback=lambda models, _: fallbacks.append(models))
    settings = resolve_models(Settings(), callbacks=callbacks)
    assert (settings.detector, settings.embedder, fallbacks) == ("yunet", "none", [[SFACE]])


def test_offline_option_and_variable_prevent_a_connection(
    cli, empty_hub, download_directory, monkeypatch, capsys
):
    assert cli("models", "--download", "--offline").exit_code == 1
    assert resolve_models(Settings(offline=True)).detector == "blazeface"
    monkeypatch.setenv("STREAMREC_OFFLINE", "true")
    assert resolve_models(Settings()).offline
    assert (empty_hub.requested_paths, capsys.readouterr()) == ([], ("", ""))


def test_resolved_settings_do_not_change_when_the_models_change(
    download_directory, models_directory, monkeypatch
):
    built_in_settings = resolve_models(Settings())
    monkeypatch.setenv("STREAMREC_MODELS_DIR", str(models_directory))
    default_settings = resolve_models(Settings())
    assert default_settings.embedder_path == models_directory / SFACE.file_name
    assert resolve_models(built_in_settings) == built_in_settings
    monkeypatch.delenv("STREAMREC_MODELS_DIR")
    with pytest.raises(SetupError, match=YUNET.file_name):
        resolve_models(default_settings)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_explicit_model_that_is_missing_is_an_error(store, cli, download_directory, model):
    result = cli("identify", HOPPER, f"--{model.role}", model.name)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert model.file_name in result.stderr and "streamrec models --download" in result.stderr


def test_damaged_model_is_reported_and_replaced_on_request(store, cli, hub, download_directory):
    (path := download_directory / YUNET.file_name).write_bytes(bytes(YUNET.size_bytes))
    result = cli("identify", HOPPER)
    assert result.exit_code == 1
    assert f"{path} is damaged" in result.stderr and "models --download" in result.stderr
    assert "damaged" in cli("models").stdout.splitlines()[1].split()
    assert [model.present for model in streamrec.download_models()] == [True, True]


@pytest.mark.parametrize("stored_embedder", [None, "sface"])
def test_stored_null_or_sface_means_auto(store, stored_embedder):
    with store.write_transaction() as db:
        db.execute("UPDATE state SET embedder = ?", [stored_embedder])
    assert load_embedder_setting(store) is None


def test_stored_path_applies_until_another_value_is_given(store, tmp_path):
    def resolve_and_store(embedder):
        settings = resolve_models(Settings(embedder=embedder), load_embedder_setting(store))
        save_embedder_setting(store, settings.embedder)
        return settings.embedder_path

    (path := tmp_path / "arcface.onnx").touch()
    assert resolve_and_store(str(path)) == resolve_and_store(None) == path
    assert resolve_and_store("auto") is resolve_and_store(None) is None
