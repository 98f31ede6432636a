"""The demo and the installation checks."""
