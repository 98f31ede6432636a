"""Feature extraction from face samples, and sample selection."""
