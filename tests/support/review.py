"""Helpers for tests that review sightings of real faces through the Python API."""

import numpy as np

import streamrec
from streamrec.store import people
from streamrec.values import EnrolmentSample
from tests.support.scenes import crop_head, make_frames


def watch_people(recognizer, *heads, source="door"):
    """Log one second of video that shows `heads`, and return its sightings from left to right."""
    sightings = recognizer.watch(streamrec.Camera(make_frames((1, *heads)), label=source))
    return sorted(sightings, key=lambda sighting: sighting.box.x)


def get_stranger_id(recognizer, sighting):
    recognizer.group_strangers()
    return recognizer.sighting(sighting.id).stranger


def list_logged_names(recognizer):
    return [sighting.name for sighting in recognizer.sightings()]


def enroll_ambiguous_template(recognizer):
    """Enrol Grace with the mean of her template and Eileen's, so that both match it."""
    engine = recognizer._get_engine()
    samples = [engine.extract_samples(crop_head(name))[0] for name in ("Grace", "Eileen")]
    templates = [engine.extractor.extract_templates(sample) for sample in samples]
    mixed = EnrolmentSample("g.jpg", samples[0], np.mean(templates, axis=0).astype(np.int8))
    people.add_photos(recognizer.store, "Grace", [mixed], engine.extractor.model_id)
