"""Export of one clip per sighting, with an index, to a directory or as a ZIP stream."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from datetime import tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, ZipInfo

from streamrec.capture.images import is_still_image
from streamrec.core.chunk_buffer import ChunkBuffer
from streamrec.core.output_files import check_output_path, create_output_file
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.errors import NotFoundError, OutputError, SourceError
from streamrec.outputs.clip_index import (
    INDEX_NAME,
    Clip,
    format_clip_stem,
    iter_index_chunks,
    list_clip_items,
    validate_margin,
)
from streamrec.outputs.video.clips import encode_photo, get_geometry
from streamrec.outputs.video.cutting import Cut, cut_recording
from streamrec.store.clips import find_clip
from streamrec.store.database import Store
from streamrec.store.recordings import LoggedRecording, load_recordings
from streamrec.values import Found, Sighting

_TIME_ROUNDING_S = 0.001
"""The log rounds times, and a cut must contain the sighting's first and last frames."""
_ZIP_CHUNK_BYTES = 2**20


class ClipExport:
    """The clips of some sightings. The constructor validates its arguments and writes nothing."""

    def __init__(
        self,
        store: Store,
        items: Iterable[Sighting | Found],
        margin_s: float,
        timezone: tzinfo | None = None,
    ) -> None:
        """`timezone` is that of the file names and the index; by default, the local one."""
        validate_margin(margin_s)
        self._store, self._margin_s, self._timezone = store, margin_s, timezone
        self._items = {
            item.sighting if isinstance(item, Found) else item: item
            for item in list_clip_items(items)
        }
        self._recordings = load_recordings(store, (sighting.id for sighting in self._items))

    def write_directory(
        self, directory: Path, on_progress: ProgressCallback = ignore_progress
    ) -> list[Clip]:
        """Write the clips and then the index, and return the clips in the order of the items."""
        check_output_path(directory / INDEX_NAME)
        for sighting in self._items:
            check_output_path(directory / self._format_file_name(sighting))
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{directory} cannot be created: {error.strerror}.") from None
        return self._write_index(directory, list(self._iter_clips(directory, on_progress)))

    def iter_zip_chunks(self) -> Generator[bytes]:
        """Yield a ZIP file of the clips and the index. Each clip is deleted once it is yielded."""
        buffer = ChunkBuffer()
        with (
            TemporaryDirectory(prefix="streamrec-") as directory,
            ZipFile(buffer, "w") as zip_file,
            closing(self._iter_clips(Path(directory), ignore_progress)) as results,
        ):
            clips = []
            for clip in results:
                clips.append(clip)
                if clip.path:
                    yield from _move_to_zip(clip.path, zip_file, buffer)
            self._write_index(Path(directory), clips)
            yield from _move_to_zip(Path(directory, INDEX_NAME), zip_file, buffer)
        yield buffer.pop_bytes()

    def _format_file_name(self, sighting: Sighting) -> str:
        recording = self._recordings.get(sighting.id)
        suffix = ".jpg" if recording and is_still_image(recording.path) else ".mp4"
        return format_clip_stem(sighting, self._timezone) + suffix

    def _write_index(self, directory: Path, clips: list[Clip]) -> list[Clip]:
        """Write the index, and return `clips` in its order."""
        clips_by_sighting = {clip.sighting: clip for clip in clips}
        clips = [clips_by_sighting[sighting] for sighting in self._items]
        chunks = iter_index_chunks(list(self._items.values()), clips, self._timezone)
        with create_output_file(directory / INDEX_NAME) as temporary_path:
            temporary_path.write_text("".join(chunks), encoding="utf-8")
        return clips

    def _iter_clips(self, directory: Path, on_progress: ProgressCallback) -> Generator[Clip]:
        """Write the clips one recording at a time, and yield each when it is complete."""
        groups: defaultdict[LoggedRecording | None, dict[Path, Sighting]] = defaultdict(dict)
        for sighting in self._items:
            output = directory / self._format_file_name(sighting)
            groups[self._recordings.get(sighting.id)][output] = sighting
        completed_count, group_size = 0, 0

        def report_progress(group_fraction: float) -> None:
            on_progress((completed_count + group_fraction * group_size) / len(self._items))

        for recording, sightings in groups.items():
            group_size = len(sightings)
            if recording:
                yield from self._export_recording(recording, sightings, report_progress)
            else:
                yield from map(self._copy_live_clip, sightings.values(), sightings, strict=True)
            report_progress(1)
            completed_count += group_size

    def _export_recording(
        self,
        recording: LoggedRecording,
        sightings: dict[Path, Sighting],
        on_progress: ProgressCallback,
    ) -> Iterator[Clip]:
        """Export `sightings`, which are keyed by output path, and remove each from the mapping."""
        path, padding_s = recording.path, self._margin_s + _TIME_ROUNDING_S
        try:
            if problem := recording.find_problem():
                raise SourceError(problem)
            if is_still_image(path):
                jpeg = encode_photo(recording)
                for output in list(sightings):
                    with create_output_file(output) as temporary_path:
                        temporary_path.write_bytes(jpeg)
                    yield Clip(sightings.pop(output), output, path)
                return
            cuts = [
                Cut(max(sighting.start_s - padding_s, 0), sighting.end_s + padding_s, output)
                for output, sighting in sightings.items()
            ]
            for result in cut_recording(path, get_geometry(recording), cuts, on_progress):
                output, start_s = result.cut.output, result.first_frame_s
                written_path = None if start_s is None else output
                yield Clip(sightings.pop(output), written_path, path, start_s, result.error)
        except SourceError as error:
            yield from (Clip(sighting, None, path, error=error) for sighting in sightings.values())

    def _copy_live_clip(self, sighting: Sighting, output: Path) -> Clip:
        # Expiry, the disk budget or an erasure can delete the clip at any time during the export.
        with suppress(NotFoundError, FileNotFoundError):
            if stored_path := find_clip(self._store, sighting.id):
                mp4 = stored_path.read_bytes()
                with create_output_file(output) as temporary_path:
                    temporary_path.write_bytes(mp4)
                return Clip(sighting, output)
        message = f"{sighting.source} has no recording, and its clip was not kept or has expired."
        return Clip(sighting, None, error=SourceError(message))


def _move_to_zip(path: Path, zip_file: ZipFile, buffer: ChunkBuffer) -> Iterator[bytes]:
    with path.open("rb") as file, zip_file.open(ZipInfo.from_file(path, path.name), "w") as member:
        while chunk := file.read(_ZIP_CHUNK_BYTES):
            member.write(chunk)
            yield buffer.pop_bytes()
    path.unlink()
