"""Enrolment of faces from images, rosters, recordings and cameras."""
