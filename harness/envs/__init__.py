"""Releases, interpreters, locks, builds and the cache."""
