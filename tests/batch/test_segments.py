from dataclasses import replace
from math import inf

import pytest

from streamrec.batch.segments import Segment, process_segment
from streamrec.errors import SetupError, SourceError
from streamrec.recognition.engine import Engine
from streamrec.store.recordings import read_recording_file
from tests.support.scenes import write_clip


def test_worker_rejects_different_file_or_weights(recognizer, tmp_path):
    video_path = write_clip(tmp_path / "a.mp4", (1, "Grace"))
    engine, file = Engine(recognizer.store, recognizer.settings), read_recording_file(video_path)
    segment = Segment(file, 0, inf, engine.settings, engine.extractor.model_id)

    def process_changed_segment(**changes):
        process_segment(replace(segment, **changes), engine.get_snapshot().matcher, lambda: False)

    with pytest.raises(SourceError, match="different file"):
        process_changed_segment(file=replace(file, fingerprint="other"))
    with pytest.raises(SetupError, match="different weights"):
        process_changed_segment(model_id="other")
    # A worker that lacks the client's model fails, instead of using the built-in detector.
    with pytest.raises(SetupError, match=r"(?i)yunet"):
        process_changed_segment(settings=replace(engine.settings, detector="yunet"))
