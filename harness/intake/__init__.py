"""Turning what reporters paste into a repro. Nothing here runs or installs any of it.

`sources.py` reads a thread, and `convert.py` makes the repro.
"""
