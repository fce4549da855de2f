"""Drafts of a bug report for a framework's maintainers, made from stored results.

`case.py` picks the results that show the bug. `flatten/` rewrites the script as that one variant,
`proving.py` runs what is to be offered, and `render.py` turns it all into text.
"""
