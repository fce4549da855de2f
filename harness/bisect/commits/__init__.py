"""Takes a change down to the commit that made it.

`graph.py` is the pure search, `runs.py` runs the script on a commit, and `finder.py` joins the two
and confirms the answer. `releases.py` starts from two releases, and `refs.py` from two refs.
"""
