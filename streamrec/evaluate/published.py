"""The papers' configurations, and the accuracies that they report for them on LFW."""

SCALES = {"100%": 1.0, "40%": 0.4, "30%": 0.3, "20%": 0.2, "10%": 0.1}

_LFW610_RANK_1 = {  # Sapkota et al., tables 3 and 1; GRAB uses the best windows for each scale
    "grab+svm": (55.9, 51.15, 45.9, 36.39, 18.2),
    "lbp+svm": (53.28, 45.57, 40.82, 28.2, 8.85),
    "grab+nearest": (34.26, 33.77, 30.33, 26.72, 18.03),
    "lbp+nearest": (32.79, 30.98, 27.54, 20.16, 6.39),
}
_VIEW2_ACCURACY = {  # Deng et al., table 3
    "cbp+csml": 84.08,
    "cbp+sub-sml": 84.12,
    "cbp+ddml": 84.6,
    "scbp+csml": 88.12,
    "scbp+sub-sml": 88.68,
    "scbp+ddml": 89.32,
}
_FINE_LBP = "lbp:radius=2,cells=16"

PUBLISHED_ACCURACIES: dict[tuple[str, str, str], float] = {
    **{
        ("lfw610", method, scale): accuracy
        for method, accuracies in _LFW610_RANK_1.items()
        for scale, accuracy in zip(SCALES, accuracies, strict=True)
    },
    **{("view2", method, "pairs"): accuracy for method, accuracy in _VIEW2_ACCURACY.items()},
}
"""Percentages, keyed by (protocol, method, condition)."""

PAPER_METHODS = {
    "lfw610": [*_LFW610_RANK_1, "grab:windows=1-3-5+svm", "grab:windows=5-7-9+svm"],
    "view2": [*_VIEW2_ACCURACY, f"{_FINE_LBP}+ddml"],
    "degraded": ["scbp+lra", "cbp+lra", f"{_FINE_LBP}+lra"],
    "lists": ["scbp+intersection", "cbp+intersection", "grab+nearest", "lbp+nearest"],
    "pairs": ["hd-scbp+joint-bayesian", "scbp+ddml"],
}
"""The methods that `--method papers` expands to, keyed by protocol."""
