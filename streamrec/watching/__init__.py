"""Continuous recognition: the loop for one video source, and the threads for several."""
