"""Decoding of images, recordings, webcams and network streams into upright, timestamped frames."""
