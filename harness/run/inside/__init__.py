"""Code that runs in a cell's own interpreter: the standard library and Python 3.6 only."""
