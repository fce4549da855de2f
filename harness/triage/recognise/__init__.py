"""Whether a real run shows the bug of a report. `find.py` asks each kind of symptom in turn."""
