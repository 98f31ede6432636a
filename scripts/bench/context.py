"""The options of one benchmark run, and the lazily created inputs that its benchmarks share."""

import shutil
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from scripts.bench import peer, synthetic
from scripts.bench.measurements import MissingRequirementError
from scripts.bench.processes import (
    build_cli_command,
    build_enroll_command,
    build_module_command,
    time_command,
)
from scripts.bench.synthetic import Clip, Resolution
from streamrec.capture.images import is_image_file
from streamrec.core.models import SFACE, YUNET
from streamrec.core.settings import get_models_directory
from streamrec.diagnostics import demo

BUILT_IN_OPTIONS = "--detector=blazeface", "--embedder=none"
_MAX_GALLERY_PHOTOS = 160


@dataclass(frozen=True)
class BenchmarkContext:
    temporary_directory: Path
    size: float = 1
    """Scales every count and duration. The floors apply to 1."""
    rounds: int = 1
    crowd_path: Path | None = None
    room_path: Path | None = None
    photo_directory: Path | None = None
    _gallery_paths: dict[tuple[str, ...], Path] = field(default_factory=dict)
    _camera_clips: dict[tuple[Resolution, int], Clip] = field(default_factory=dict)

    def scale_count(self, count: int) -> int:
        return max(1, round(count * self.size))

    def create_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.temporary_directory))

    def create_roster(self, photo_count: int) -> Path:
        """Return a directory of `<name>/<photo>`, copied from `photo_directory` or generated."""
        directory = self.create_directory()
        if self.photo_directory is None:
            return synthetic.write_portraits(directory, photo_count)
        paths = filter(is_image_file, sorted(self.photo_directory.glob("*/*")))
        for path in islice(paths, photo_count):
            (person_directory := directory / path.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(path, person_directory / path.name)
        return directory

    def create_database(self, *model_options: str) -> Path:
        """Return a new copy of the gallery database, with an empty sighting log.

        `model_options` are the command-line options of the configuration that will open it.
        """
        if model_options not in self._gallery_paths:
            path, roster = self.create_directory() / "faces.db", self._gallery_roster
            time_command([*build_enroll_command(roster, path), *model_options], allow_refusals=True)
            # Fills numba's cache with the kernels for video and for small faces.
            clip_path, copy_path = path.with_name("walk.mp4"), path.with_name("copy.db")
            demo.write_walk_video(clip_path, (20, 80))
            shutil.copy(path, copy_path)
            time_command(build_cli_command("watch", clip_path, "--db", copy_path, *model_options))
            self._gallery_paths[model_options] = path
        return Path(shutil.copy(self._gallery_paths[model_options], self.create_directory()))

    def build_peer_command(
        self, subcommand: str, path: Path, gallery_path: Path | None = None
    ) -> list[str]:
        models = self.prepared_peer_models
        gallery_path = gallery_path or self._peer_gallery_path
        return build_module_command(peer.__name__, models, gallery_path, subcommand, path)

    def get_camera_clip(self, resolution: Resolution, person_count: int) -> Clip:
        if (key := (resolution, person_count)) not in self._camera_clips:
            path = self.create_directory() / "camera.mp4"
            self._camera_clips[key] = synthetic.write_camera_clip(path, *key)
        return self._camera_clips[key]

    @cached_property
    def crowd_clip(self) -> Clip:
        if self.crowd_path:
            return Clip.from_file(self.crowd_path)
        return synthetic.write_crowd_clip(self.create_directory() / "crowd.mp4", 12)

    @cached_property
    def room_clip(self) -> Clip:
        if self.room_path:
            return Clip.from_file(self.room_path)
        return synthetic.write_room_clip(self.create_directory() / "room.mp4", 20)

    @cached_property
    def prepared_peer_models(self) -> Path:
        yunet, sface = (get_models_directory() / model.file_name for model in (YUNET, SFACE))
        if not (yunet.exists() and sface.exists()):
            raise MissingRequirementError(f"the peer needs YuNet and SFace in {yunet.parent}")
        return peer.prepare_models(yunet, sface, self.create_directory())

    @cached_property
    def _gallery_roster(self) -> Path:
        photo_count = min(self.scale_count(_MAX_GALLERY_PHOTOS), _MAX_GALLERY_PHOTOS)
        return self.create_roster(max(4, photo_count))

    @cached_property
    def _peer_gallery_path(self) -> Path:
        path = self.create_directory() / "peer.npz"
        time_command(self.build_peer_command("enroll", self._gallery_roster, path))
        return path
