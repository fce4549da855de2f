"""From what happened in a cell to what it means: verdicts, signatures and claims. No I/O.

The rules that choose a verdict are in `verdict.py`.
"""
