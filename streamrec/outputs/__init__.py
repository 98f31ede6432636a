"""Outputs other than the sighting log: alerts, CSV, annotated video and preview windows."""
