"""From a bug report, as it was posted, to a status and a reply.

`examine.py` does that for one report, and gives an `Assessment`.
"""
