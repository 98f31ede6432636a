"""The tracker's thresholds."""

from dataclasses import dataclass

from streamrec.core.settings import DEFAULT_ANALYSIS_FPS


@dataclass(frozen=True, kw_only=True)
class TrackerConfig:
    """Every threshold of the tracker. The name of a field gives its unit.

    `_s` is seconds of source time and `_px` is pixels. A `distance` is between detection centers,
    in sides of the larger detection. A `correlation` is the normalized cross-correlation of two
    grayscale patches, and a `similarity` is the cosine of two descriptor vectors; both range from
    -1 to 1. A `quality` ranges from 0 to 1. Ratios, weights, rates and costs have no unit.
    """

    # Frames
    analysis_fps: float = DEFAULT_ANALYSIS_FPS
    """Only the first frame of each time slot of 1 / `analysis_fps` seconds is analyzed."""
    visibility_timeout_slots: float = 2
    """A face is displayed for this many time slots after it was last located."""
    gap_interval_ratio: float = 3
    """A frame interval above `track_timeout_s` is a gap in the timestamps, and terminates all
    tracks, if it is this multiple of the previous interval. A source with a low rate has none."""
    max_frame_interval_s: float = 60
    """A longer interval is always a gap."""

    # Detection schedule
    scan_interval_s: float = 5 / 6
    """Between scans of the changed regions. A face that is visible for 1 s is found with a margin
    of one frame."""
    idle_scan_interval_s: float = 5 / 6
    """The interval while no face is tracked. A short one finds a head that crosses quickly."""
    rescan_new_faces: bool = False
    """Scan at once if the only face in view is lost in the frame after its first detection."""
    full_scan_interval_s: float = 20
    """Between scans of the whole image, which find faces that entered too slowly or with too
    little contrast to register as motion."""
    motion_threshold_gray_levels: int = 10
    """A cell has changed if its mean differs by more. Averaged sensor noise stays below this."""

    # Tracklets
    patch_px: int = 16
    """The side of the grayscale patch that template matching uses."""
    search_radius_px: int = 12
    """The range of template matching around the predicted position, in patch pixels."""
    min_correlation: float = 0.65
    """From this value, the matched position is accurate enough for landmark prediction."""
    stable_correlation: float = 0.8
    """From this value, a tracklet is stable. Below it, the face may be another person's."""
    static_correlation: float = 0.9
    """Above this value, the patch is considered unchanged."""
    min_moving_distance: float = 0.2
    """An unchanged patch that moves this far is followed even if the detector misses its face."""
    max_prediction_s: float = 0.35
    """The limit of constant-velocity extrapolation."""
    measured_velocity_weight: float = 0.6
    previous_velocity_weight: float = 0.2
    """The two weights sum to less than 1, which damps the velocity."""
    redetection_interval_s: float = 1.4
    """The detector verifies a tracklet after this time without a detection or accepted sample."""
    undetected_timeout_s: float = 2.5
    """How long template matching alone can continue a tracklet."""
    tracklet_timeout_s: float = 0.75
    """How long a tracklet is kept without being located. It is measured up to the previous frame,
    so that a 1 fps source keeps its tracklets."""
    unassigned_timeout_s: float = 0.25
    """A tracklet that has had no track for this long, such as the back of a head, is no longer
    verified. Only a scan detects it again."""
    max_backward_frames: int = 7
    """How far a new tracklet is traced back: beyond the previous scan, which may have missed it."""

    # Discontinuities
    context_margin_px: int = 7
    """The context patch is the face patch with this margin: it has the hair and the shoulders. Its
    `change` is 1 minus its best correlation with the next frame."""
    mean_change_rate: float = 0.4
    """The weight of a new frame in the exponential moving average `mean_change`."""
    noise_change: float = 0.02
    """Added to `mean_change`, which is near 0 for a static face."""
    discontinuity_change_ratio: float = 2.3
    """From this multiple of `mean_change`, a change is a discontinuity: a possible cut or
    occlusion. The face is sampled at once, and has to pass a higher threshold."""
    constant_size_change_ratio: float = 1.6
    """From this multiple, the higher threshold applies to a face whose size has not changed."""
    certain_cut_change_ratio: float = 4
    """From this multiple, the threshold is `reidentification_similarity`."""
    scene_cut_change_ratio: float = 1.5
    scene_noise_gray_levels: float = 5
    """A scene cut is a mean absolute difference between frames of this multiple of its moving
    average plus the noise. It is a discontinuity for every face, with an infinite ratio."""

    # Association of detections with tracklets
    duplicate_distance: float = 0.45
    """Two positions up to this distance are the same face."""
    max_stable_distance: float = 0.5
    max_unstable_distance: float = 0.9
    """The gates around the position of a stable and of an unstable tracklet."""
    max_log_size_ratio: float = 0.5
    """The gate on the absolute natural logarithm of the ratio of the sides."""
    unstable_cost: float = 0.15
    """Added to the assignment cost of an unstable tracklet."""

    # Association of samples with tracks
    threshold_slope: float = 0.55
    threshold_offset: float = 0.08
    max_threshold: float = 0.38
    """A track's similarity threshold is `slope * mean_similarity - offset`, at most this value."""
    initial_mean_similarity: float = 0.45
    mean_similarity_rate: float = 0.4
    """The weight of a new sample in the exponential moving average `mean_similarity`."""
    recent_vector_decay: float = 0.6
    merged_vector_decay: float = 0.5
    """The weight that a track's `recent_vector` keeps at a new sample, and at a merge."""
    continuous_gap_s: float = 0.55
    max_size_ratio: float = 1.5
    """A sample is continuous with the previous one if their gap and size ratio are below these."""
    constant_size_ratio: float = 1.15
    """Up to this ratio, two widths differ only by landmark noise."""
    min_continuous_similarity: float = 0.12
    min_discontinuous_similarity: float = 0.3
    """The lower limit of the similarity threshold for a continuous sample, and for any other."""
    min_cut_similarity: float = 0.33
    cut_similarity_ratio: float = 0.6
    """After a discontinuity, the threshold is this fraction of `mean_similarity`, and at least
    `min_cut_similarity`. Re-identification at another position uses the same fraction."""
    min_reliable_quality: float = 0.2
    """A sample of lower quality, such as a profile, can be dissimilar to its own track. Its
    descriptors never split one."""
    min_backfill_similarity: float = 0.3
    """For a sample from a tracklet's backward path."""

    # Re-identification
    max_occlusion_s: float = 1.1
    """After a longer gap, a face at the same position may be the next person in a queue."""
    max_occlusion_distance: float = 2
    min_split_similarity: float = 0.28
    """The lower limit of the threshold at which a split without a discontinuity is reverted."""
    min_occlusion_similarity: float = 0.4
    """The lower limit for a nearby face of similar size. Two people at one camera reach
    about 0.35."""
    reidentification_similarity: float = 0.5
    """The lower limit for a face at any other position or time."""

    # Verification by embedding
    embedding_weight: float = 0.65
    """An ambiguous descriptor similarity is averaged with the embeddings' at this weight."""
    ambiguous_margin: float = 0.1
    """A similarity that exceeds its threshold by this much needs no embedding."""
    min_fused_similarity: float = 0.28
    """The lower limit of the threshold for the average."""
    max_reference_samples: int = 12
    """How many of its latest samples a track keeps, so that their embeddings can be reused."""
    min_candidate_similarity: float = 0.25
    """A lost track at another position with a lower similarity is rejected without embeddings."""

    # Track lifecycle
    min_confirmation_samples: int = 3
    """With fewer samples, a track may still be merged into a lost one, and is not reported."""
    min_termination_samples: int = 2
    """A terminated track with fewer samples may be a false positive, and is discarded."""
    min_transit_s: float = 0.8
    min_transit_distance: float = 0.5
    """One sample suffices for a face that was traced back over this time and distance while no
    other face was tracked: it is neither static clutter nor a fragment of another track."""
    track_timeout_s: float = 3.0
    """A face that returns within this time continues its track."""
    max_best_samples: int = 3
    max_best_sample_similarity: float = 0.8
    """Two samples from this similarity are redundant, and only the better one is kept."""
    match_interval_samples: int = 3
    """One more sample rarely changes the match, so it is recomputed at multiples of this count."""
    min_early_naming_quality: float = 0.35
    min_naming_samples: int = 12
    """A track with no better sample gets its name only from `min_naming_samples` samples, or at
    its termination. Each match of a few poor samples is another chance of a false name."""
    report_interval_s: float = 1
    """Between the `seen` updates of a track."""

    # Sampling schedule
    small_face_px: int = 50
    small_face_samples: int = 9
    """A face below `small_face_px` needs more samples for identification: it is sampled in every
    frame up to this count, and along its whole backward path."""
    large_face_backfill_frames: int = 1
    """How much of the backward path is sampled for any other face."""
    mature_track_samples: int = 10
    resample_size_ratio: float = 1.2
    """A track is mature from `mature_track_samples`, unless the face is wider than its best sample
    by more than this ratio."""
    short_sample_interval_s: float = 0.3
    long_sample_interval_s: float = 0.95
    """The long interval applies to a mature track on a stable tracklet."""
    static_retry_interval_s: float = 2.5
    """Between sampling attempts on an unchanged patch in which no face was found."""

    # Embedding schedule
    embedding_quality_ratio: float = 1.5
    """A sample is embedded if its quality is this multiple of the best embedded sample's. Quality
    is at most 1, which bounds the number of inferences."""
    reuse_quality_ratio: float = 0.8
    """A sample that is already embedded is preferred from this fraction of the best quality."""
    min_embedding_quality: float = 0.05
    """The lower limit of the quality to which that ratio is applied."""
    embedding_retry_samples: tuple[int, ...] = (12, 24, 48)
    """The sample counts at which a track that is not settled gets another embedding."""
    settled_embedding_count: int = 2
    settled_quality: float = 0.45
    """A track's identity is settled from this many embeddings, if one of them is of a sample of
    this quality."""

    @property
    def visibility_timeout_s(self) -> float:
        return self.visibility_timeout_slots / self.analysis_fps


DEFAULT_TRACKER_CONFIG = TrackerConfig()
PROFILE_TRACKER_CONFIG = TrackerConfig(
    idle_scan_interval_s=1 / 3, rescan_new_faces=True, small_face_samples=12
)
"""For a detector that finds profiles, which are often detectable in only two or three frames, and
whose samples are weaker evidence of who is being followed."""
