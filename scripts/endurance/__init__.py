"""Fault injection and long-running tests of the real program. See docs/endurance.md."""
