"""Prometheus metrics of the server's cameras."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamrec.web.camera_registry import CameraRegistry


@dataclass
class CameraMetricsCollector(Collector):
    registry: CameraRegistry

    def collect(self) -> Iterator[Metric]:
        up = _create_gauge("up", "1 while frames arrive.")
        faces = _create_gauge("faces", "Faces in view.")
        last_frame = _create_gauge(
            "last_frame_timestamp_seconds", "Arrival time of the last analysed frame."
        )
        frames = _create_counter("frames", "Frames analysed.")
        outages = _create_counter("outages", "Outages that have started.")
        sightings = _create_counter("sightings", "Sightings that have ended.", "named")
        # Prometheus rejects duplicate series, which a source that is listed twice would produce.
        status_by_source = {status.source: status for status in self.registry.list_statuses()}
        for source, status in status_by_source.items():
            up.add_metric([source], status.state == "up")
            faces.add_metric([source], len(status.in_view))
            if status.last_frame_at:
                last_frame.add_metric([source], status.last_frame_at.timestamp())
            frames.add_metric([source], status.frames)
            outages.add_metric([source], self.registry.outage_counts[source])
            for is_named in (True, False):
                sighting_count = self.registry.sighting_counts[source, is_named]
                sightings.add_metric([source, str(is_named).lower()], sighting_count)
        yield from (up, faces, last_frame, frames, outages, sightings)


def _create_gauge(name: str, description: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"streamrec_camera_{name}", description, labels=["camera"])


def _create_counter(name: str, description: str, *extra_labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(
        f"streamrec_camera_{name}", description, labels=["camera", *extra_labels]
    )
