"""Makes a script smaller while it still shows its bug.

`driver.ShrinkRun` is the entry point, and `candidates` runs scripts for it. The search itself is
`reducer`, which runs nothing: it picks from `edits`, and `checks` says what it must leave alone.
"""
