"""Results as people and programs read them.

`model/` decides what is shown, `formats/` and `html/` render it, `frames.py` offers it to pandas,
and `write.py` writes the files.
"""
