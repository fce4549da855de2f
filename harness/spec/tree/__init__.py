"""A project's whole folder, as the files that its cells get.

`walk.py` lists what may come along by the rules of `rules.py`, and `reading.py` reads what fits.
`git.py` and `mentions.py` tell what is only output, and what the code may need all the same.
"""

from harness.spec.tree.reading import Tree, digest_of, read_tree

__all__ = ["Tree", "digest_of", "read_tree"]
