"""Guided enrolment from a server camera or from frames that a client uploads."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from streamrec.enrolment.options import Guidance
from streamrec.errors import EnrolmentError, StreamrecError
from streamrec.recognizer import Recognizer
from streamrec.values import Frame, Image, Lost
from streamrec.watching.watcher import Watcher
from streamrec.web.errors import INTERNAL_ERROR_MESSAGE, create_problem
from streamrec.web.schemas import NamedPerson, Problem, RemedyField

logger = logging.getLogger(__name__)

IDLE_TIMEOUT_S = 10.0
"""A session ends after this long without a request."""
_POLL_INTERVAL_S = 0.03


@dataclass(frozen=True)
class Progress:
    id: int
    name: str
    prompt: str = "Getting ready"
    done: bool = False
    added: int = 0
    error: str | None = None
    remedy: RemedyField | None = None


class EnrolmentSession:
    """One person's guided enrolment, which runs in its own thread.

    Each request supplies at most one frame, also from a server camera. A session whose client
    is gone therefore receives no frames, and cannot enroll the next person who comes into view.
    """

    def __init__(
        self, session_id: int, recognizer: Recognizer, person: NamedPerson, watcher: Watcher | None
    ) -> None:
        """Take frames from `watcher`, or from `submit_frame` if `watcher` is None."""
        self.progress = Progress(session_id, person.name)
        self._recognizer = recognizer
        self._person = person
        self._watcher = watcher
        self._latest_image: Image | None = None
        self._last_request_s = time.monotonic()
        self._cancel_event = threading.Event()
        self._thread = threading.Thread(target=self._run_enrolment, name="enrolment", daemon=True)
        self._thread.start()

    def poll_progress(self) -> Progress:
        """Take the server camera's latest frame, reset the idle timeout and return the progress."""
        if self._watcher and (view := self._watcher.view):
            self.submit_frame(view.frame.image)
        self._last_request_s = time.monotonic()
        return self.progress

    def submit_frame(self, image: Image) -> None:
        """Set the next frame, replacing any frame that has not been processed yet."""
        if not self.progress.done:
            self._latest_image = image

    def cancel_enrolment(self) -> None:
        """Stop the enrolment and wait for its thread to exit."""
        self._cancel_event.set()
        self._thread.join()

    def _run_enrolment(self) -> None:
        added_count = 0
        problem: Problem | None = Problem(error=INTERNAL_ERROR_MESSAGE)
        try:
            added_count = self._recognizer.enroll_guided(
                self.progress.name,
                self._iter_frames(),
                self._watcher.camera.display_label if self._watcher else "device camera",
                existing=self._person.existing,
                force=self._person.force,
                on_guidance=self._update_prompt,
            ).added
            problem = None
            logger.info("Enrolment session %d added %d photos", self.progress.id, added_count)
        except StreamrecError as error:
            problem = create_problem(error)
            logger.info("Enrolment session %d raised %s", self.progress.id, type(error).__name__)
        finally:
            self._latest_image = None
            self.progress = replace(
                self.progress,
                name=(problem and problem.name) or self.progress.name,
                done=True,
                added=added_count,
                error=problem.error if problem else None,
                remedy=problem.remedy if problem else None,
            )

    def _update_prompt(self, guidance: Guidance) -> None:
        self.progress = replace(self.progress, prompt=guidance.prompt)

    def _iter_frames(self) -> Iterator[Frame | Lost]:
        start_s = time.monotonic()
        previous_image, frame_count = None, 0
        while (
            not self._cancel_event.wait(_POLL_INTERVAL_S)
            and time.monotonic() - self._last_request_s < IDLE_TIMEOUT_S
        ):
            if self._watcher and (connection_loss := self._watcher.connection_loss):
                yield connection_loss
                return
            image = self._latest_image
            if image is not None and image is not previous_image:
                previous_image, frame_count = image, frame_count + 1
                yield Frame(image, frame_count, time.monotonic() - start_s)
        raise EnrolmentError("The enrolment was cancelled or timed out; no photo was added.")
