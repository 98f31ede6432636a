import json
from pathlib import Path

from scripts.bench.comparisons import compute_coverage
from scripts.bench.measurements import Measurement, compute_scaling
from scripts.bench.processes import TimedRun
from scripts.bench.synthetic import Clip
from streamrec.values import Box


def test_threshold_comparison_follows_higher_is_better():
    assert Measurement("speed", 1.9, "x", 2, 4, higher_is_better=True).misses_floor
    assert "floor" in str(Measurement("speed", 2, "x", 2, 4, higher_is_better=True))
    assert "target" in str(Measurement("latency", 0.2, " s", 0.4, 0.2))
    assert compute_scaling("cost", 1, 16, 10, " s").misses_floor


def test_coverage_counts_only_sightings_of_the_labeled_person():
    left, right = Box(0, 0, 50, 60), Box(200, 0, 50, 60)
    labels = {"a": dict.fromkeys(range(10), left), "b": dict.fromkeys(range(10), right)}
    sightings = [
        {"frame": 2, "box": left, "start_s": 0, "end_s": 0.4},
        {"frame": 2, "box": Box(400, 0, 50, 60), "start_s": 0, "end_s": 1},
    ]
    run = TimedRun(0, 0, 0, "\n".join(map(json.dumps, sightings)).encode())
    assert compute_coverage(Clip(Path("clip.mp4"), (640, 480), 10, 10, labels), run) == 25
