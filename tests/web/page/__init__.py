"""A package, so that its tests can share one browser through a package-scoped fixture."""
