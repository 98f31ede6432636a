"""Identification from features: projection, gallery search and the decision threshold."""
