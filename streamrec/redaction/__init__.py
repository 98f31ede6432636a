"""Hiding the faces in a recording or an image, except those of selected people."""
