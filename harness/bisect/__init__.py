"""Finds the release that changed a script's outcome, and the package to blame."""
