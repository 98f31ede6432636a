"""Measure the latency and the errors of stranger alerts on the doorway recording.

    python scripts/measure_alerts.py DATA [--models-dir DIR]

DATA contains `video/doorway.mp4` and `video/doorway.csv`. Each configuration prints one line of
JSON. The exit status is 1 if a latency reaches 3 s, or if early alerts add a false one.

Every second person is enrolled from one frame, and a second pass enrolls the others instead. A
latency is the source time from a stranger's first annotated width of `CLEAR_WIDTH_PX` to the frame
at which their first alert is queued; it is negative if a smaller face was sufficient.
"""

import argparse
import csv
import json
import math
import statistics
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
from measure_strangers import Record, load_doorway_labels

import streamrec
from streamrec.outputs.alerts import AlertPlan, AlertRule
from streamrec.outputs.alerts.filtering import AlertFilter
from streamrec.outputs.alerts.producer import AlertProducer
from streamrec.store import outbox
from streamrec.values import Box, Event

type Annotations = dict[str, dict[int, Box]]

CLEAR_WIDTH_PX, ENROLMENT_WIDTH_PX, FPS, MAX_LATENCY_S = 60, 72, 30, 3.0
# The alerts are read from the queue, so no request is sent to these URLs.
RULES = {
    name: AlertRule(webhooks=[f"http://127.0.0.1/{name}"], cooldown_s=cooldown_s)
    for name, cooldown_s in (("default", 60), ("no_cooldown", 0), ("delay_only", 0))
}


def read_annotations(data_directory: Path) -> Annotations:
    """Return each person's boxes by frame index, in order of first appearance."""
    annotations: Annotations = defaultdict(dict)
    with (data_directory / "video/doorway.csv").open() as file:
        for row in csv.DictReader(file):
            annotations[row["person"]][int(row["frame"])] = Box(*(int(row[k]) for k in "xywh"))
    return dict(sorted(annotations.items(), key=lambda item: min(item[1])))


def enroll_people(recognizer: streamrec.Recognizer, video_path: Path, people: Annotations) -> None:
    video = cv2.VideoCapture(str(video_path))
    for name, boxes in people.items():
        indices = [i for i, (x, y, w, h) in boxes.items() if 8 < x < 792 - w and 8 < y < 592 - h]
        index = min((abs(boxes[i].w - ENROLMENT_WIDTH_PX), i) for i in indices)[1]
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        width = boxes[index].w
        crop = cv2.getRectSubPix(video.read()[1], (2 * width, 2 * width), boxes[index].center)
        recognizer.enroll(name, crop, box=Box(width // 2, width // 2, width, width), force=True)


def collect_alerts(recognizer: streamrec.Recognizer, video_path: Path) -> dict[str, list[Record]]:
    """Return the arrivals by rule. Each has its `time_s`, and its sighting's final position.

    The rule `delay_only` gets events without evidence, so it sends no early alert.
    """
    store, alerts = recognizer.store, defaultdict(list)
    early_producer, delay_producer = producers = AlertProducer(store), AlertProducer(store)
    *early_producer.filters, delay_filter = (
        AlertFilter.from_rule(store, r) for r in RULES.values()
    )
    delay_producer.filters = [delay_filter]

    def drain_queues(_view: object = None) -> None:
        for producer in producers:
            producer.stranger_delay_s = AlertPlan.stranger_delay_s
            producer.poll_open_sightings()
        for name, rule in RULES.items():
            while alert := outbox.get_next_alert(store, rule.addresses[0].channel_key):
                outbox.remove_alert(store, alert["alert"])
                if alert["event"] == "arrived":
                    alerts[name].append(alert | {"time_s": watcher.view.frame.time_s})

    watcher = recognizer.create_watcher(video_path, on_view=drain_queues)
    for event in watcher.iter_events():
        assert isinstance(event, Event)
        early_producer.handle_event(event)
        delay_producer.handle_event(replace(event, evidence=None))
    drain_queues()
    for alert in (alert for rule_alerts in alerts.values() for alert in rule_alerts):
        sighting = recognizer.sighting(alert["id"])
        alert |= {"frame": sighting.frame, "box": sighting.box}
    return alerts


def measure_configuration(data_directory: Path, **settings: Any) -> Record:
    video_path, annotations = data_directory / "video/doorway.mp4", read_annotations(data_directory)
    get_label = load_doorway_labels(data_directory)
    false_counts, latencies_s, alert_counts = dict.fromkeys(RULES, 0), [], Counter[str]()
    misnamed_labels, untracked_labels = [], []
    for parity in (0, 1):
        enrolled = dict(list(annotations.items())[parity::2])
        with (
            TemporaryDirectory() as directory,
            streamrec.open(Path(directory, "faces.db"), **settings) as recognizer,
        ):
            enroll_people(recognizer, video_path, enrolled)
            alerts = collect_alerts(recognizer, video_path)
        for name in RULES:
            false_counts[name] += sum(
                get_label(alert) in enrolled and not alert["name"] for alert in alerts[name]
            )
        for label in annotations.keys() - enrolled.keys():
            own_alerts = [alert for alert in alerts["default"] if get_label(alert) == label]
            if any(alert["name"] for alert in own_alerts):  # an error of the matcher
                misnamed_labels.append(label)
                continue
            if label not in map(get_label, alerts["delay_only"]):  # an error of the tracker
                untracked_labels.append(label)
                continue
            times_s = [alert["time_s"] for alert in own_alerts]
            alert_counts[label] = len(times_s)
            clear_indices = [i for i, box in annotations[label].items() if box.w >= CLEAR_WIDTH_PX]
            if clear_indices:
                latencies_s.append(min(times_s, default=math.inf) - min(clear_indices) / FPS)
    return {
        "strangers": len(annotations),
        "misnamed": misnamed_labels,
        "untracked": untracked_labels,
        "unannounced": sorted(label for label, count in alert_counts.items() if not count),
        "repeated_alerts": sum(max(count - 1, 0) for count in alert_counts.values()),
        "median_latency_s": round(statistics.median(latencies_s), 1),
        "latencies_s": [round(latency_s, 1) for latency_s in sorted(latencies_s)],
        "false_alerts": false_counts,
        "passed": max(latencies_s) < MAX_LATENCY_S
        and false_counts["no_cooldown"] <= false_counts["delay_only"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, metavar="DATA")
    parser.add_argument("--models-dir", type=Path)
    args, all_passed = parser.parse_args(), True
    for detector, embedder in (("yunet", "sface"), ("blazeface", "none")):
        result = measure_configuration(
            args.data_directory, detector=detector, embedder=embedder, models_dir=args.models_dir
        )
        print(json.dumps({"detector": detector, "embedder": embedder} | result), flush=True)
        all_passed &= result["passed"]
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
