"""Redaction of uploads on a background thread.

The decoder needs a file, so an upload is stored in a private temporary directory until its job
ends. The redacted copy stays there until the job is deleted or expires.
"""

import logging
import secrets
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from starlette.exceptions import HTTPException

from streamrec.capture.images import is_image_file
from streamrec.capture.video import is_video_file
from streamrec.core.output_files import make_file_stem
from streamrec.errors import NotFoundError, StreamrecError, UsageError
from streamrec.recognizer import Recognizer
from streamrec.redaction.results import Redaction
from streamrec.web.errors import INTERNAL_ERROR_MESSAGE

logger = logging.getLogger(__name__)

MAX_JOB_COUNT = 8
JOB_LIFETIME_S = 3600
"""Counted from the end of the job."""


class RedactionJob:
    def __init__(self, file_name: str, content: BinaryIO) -> None:
        name = Path(file_name)
        if not (is_image_file(name) or is_video_file(name)):
            raise UsageError(f"{file_name[:80]!r} does not have the suffix of a video or an image.")
        self.id = secrets.token_hex(8)
        self.progress = 0.0
        self.result: Redaction | None = None
        self.error: str | None = None
        self.is_finished = False
        self.cancel_event = threading.Event()
        self.file_name = file_name
        self._directory = TemporaryDirectory(prefix="streamrec-redaction-")
        self._source_path = Path(self._directory.name, f"source{name.suffix}")
        self.is_video = is_video_file(name)
        suffix = ".mp4" if self.is_video else ".png" if name.suffix.lower() == ".png" else ".jpg"
        self.output_path = self._source_path.with_name(
            f"{make_file_stem(name.stem)}-redacted{suffix}"
        )
        self.sheet_path = self._source_path.with_name("contact-sheet.jpg")
        with self._source_path.open("wb") as file:
            shutil.copyfileobj(content, file)

    def run_redaction(self, recognizer: Recognizer, keep: Sequence[str], rotate: int) -> None:
        error: StreamrecError | None = None
        try:
            self._set_progress(0)
            self.result = recognizer.redact_file(
                self._source_path,
                self.output_path,
                keep=keep,
                contact_sheet=self.sheet_path,
                rotate=rotate,
                on_progress=self._set_progress,
            )
            error = self.result.error
        except CancelledError:
            pass
        except StreamrecError as failure:
            error = failure
        except Exception:
            logger.exception("A redaction failed")
            self.error = INTERNAL_ERROR_MESSAGE
        if error:
            self.error = str(error).replace(str(self._source_path), self.file_name)
        self._source_path.unlink()

    def delete_files(self) -> None:
        self._directory.cleanup()

    def _set_progress(self, fraction: float) -> None:
        if self.cancel_event.is_set():
            raise CancelledError
        self.progress = fraction


class RedactionQueue:
    """Runs one job at a time, because each uses all cores. Thread-safe."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._jobs: dict[str, RedactionJob] = {}
        self._timers: dict[str, threading.Timer] = {}
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1, "redaction")

    def submit_job(
        self, file_name: str, content: BinaryIO, keep: Sequence[str], rotate: int
    ) -> RedactionJob:
        with self._lock:
            if len(self._jobs) >= MAX_JOB_COUNT:
                raise HTTPException(
                    429, f"The server holds the limit of {MAX_JOB_COUNT} redactions; delete one."
                )
            job = RedactionJob(file_name, content)
            self._jobs[job.id] = job
            self._executor.submit(self._run_job, job, keep, rotate)
        return job

    def list_jobs(self) -> list[RedactionJob]:
        with self._lock:
            return list(self._jobs.values())

    def get_job(self, job_id: str) -> RedactionJob:
        if job := self._jobs.get(job_id):
            return job
        raise NotFoundError("No redaction has this id: it has expired or was deleted.")

    def delete_job(self, job: RedactionJob) -> None:
        """Cancel `job`. If it is unfinished, its files are deleted as soon as it stops."""
        with self._lock:
            self._jobs.pop(job.id, None)
            job.cancel_event.set()
            if timer := self._timers.pop(job.id, None):
                timer.cancel()
                job.delete_files()

    def close(self) -> None:
        for job in self.list_jobs():
            self.delete_job(job)
        self._executor.shutdown()

    def _run_job(self, job: RedactionJob, keep: Sequence[str], rotate: int) -> None:
        job.run_redaction(self._recognizer, keep, rotate)
        with self._lock:
            job.is_finished = True
            if job.cancel_event.is_set():
                job.delete_files()
                return
            timer = self._timers[job.id] = threading.Timer(JOB_LIFETIME_S, self.delete_job, [job])
            timer.daemon = True
            timer.start()
