"""Drafts of a bug report for a framework's maintainers, made from stored results.

`case.py` picks the results that show the bug, and `render.py` turns them into text.
"""
