"""What the files of tests in a run say together: can this project upgrade?

`columns.py` and `table.py` lay the tests out by release, `standing.py` sums up each column, and
`groups.py` gathers the failures by reason. `headline.py` and `pins.py` draw the conclusions, and
`summary.py` puts it all into the one value that every format renders.
"""
