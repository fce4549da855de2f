"""Observations and manifests on disk."""
