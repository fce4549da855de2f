"""Answers `verify`: does a commit, a branch or a pull request fix a bug?

`sides.py` picks the two commits, `runs.py` runs the script on both, and `status.py` is the pure
rule that says what the results mean. `output.py` words the answer.
"""
