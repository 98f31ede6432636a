"""Fitting of the weights in `models/`, and of projections and fusion to a user's own faces."""
