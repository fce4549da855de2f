"""Triage of many reports: where they come from, what is kept of each, and what is not done again.

`files.py` and `tracker.py` give `Report`s, `run.py` takes them through `assess.py` a few at a
time, and `records.py` keeps each answer in the folder that `names.py` chose.
"""
