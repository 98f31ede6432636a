"""Face tracking in video: detections form tracklets by position, and tracks by appearance."""
