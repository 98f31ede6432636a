"""Inputs and output parsers for the tests of `streamrec.evaluate`."""

from html.parser import HTMLParser

import cv2

from tests.support.samples import get_orl_path

PEOPLE = range(1, 11)


def read_orl_image(person, view):
    return cv2.imread(str(get_orl_path(person, view)), cv2.IMREAD_GRAYSCALE)


def get_lfw_path(person, view):
    """Return a photo's path relative to the `lfw_directory` fixture."""
    return f"s{person}/s{person}_{view:04}.jpg"


def select_values(records, measure):
    """Return the values of `measure`, keyed by (method, condition)."""
    selected = [record for record in records if record.get("measure") == measure]
    return {(record["method"], record["condition"]): record["value"] for record in selected}


def parse_html_elements(path):
    """Return the tag and attributes of each element."""
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(path.read_text())
    return elements
