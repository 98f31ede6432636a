"""The papers' methods and protocols, and the gallery audit. Not used while processing video."""
