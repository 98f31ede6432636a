"""Settings and utilities that every layer uses."""
