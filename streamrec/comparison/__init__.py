"""Detection and comparison of faces without a gallery."""
