"""The public facade, with one module per topic. Each method delegates to a lower layer.

Modules that need OpenCV or numba are imported on first use, so that reading the log starts quickly.
"""

from streamrec.recognizer.gallery import GalleryMethods
from streamrec.recognizer.images import ImageMethods
from streamrec.recognizer.privacy import PrivacyMethods
from streamrec.recognizer.review import ReviewMethods
from streamrec.recognizer.sightings import SightingMethods
from streamrec.recognizer.video import VideoMethods


class Recognizer(
    GalleryMethods, ImageMethods, VideoMethods, SightingMethods, PrivacyMethods, ReviewMethods
):
    """A gallery and its sighting log. Create one with `streamrec.open`. It is thread-safe."""
