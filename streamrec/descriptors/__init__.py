"""Binary face descriptors: grayscale uint8 images to (rows, columns, maps, bins) histograms.

The `_codes` functions return the code maps, for callers that do their own pooling. All
arithmetic is on integers, so the counts are identical on every machine.
"""

from streamrec.descriptors.cells import Mirror, cell_histograms
from streamrec.descriptors.compressive import (
    cbp,
    cbp_codes,
    cbp_mirror,
    scbp,
    scbp_codes,
    scbp_mirror,
)
from streamrec.descriptors.filters import eigenfilters
from streamrec.descriptors.regions import GRAB_BINS, grab, grab_codes, grab_mirror, lbp, lbp_codes

__all__ = [
    "GRAB_BINS",
    "Mirror",
    "cbp",
    "cbp_codes",
    "cbp_mirror",
    "cell_histograms",
    "eigenfilters",
    "grab",
    "grab_codes",
    "grab_mirror",
    "lbp",
    "lbp_codes",
    "scbp",
    "scbp_codes",
    "scbp_mirror",
]
