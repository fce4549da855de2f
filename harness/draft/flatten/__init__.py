"""Rewrites a script with variants and metrics as the one plain script that a variant amounts to.

`passes.flat_scripts` is the entry point. Each other module holds rules, which edit the script's
text in one place at a time, so that its comments and layout stay. Nothing here runs the script.
Some rules are guesses, so a result counts only once it has been run.
"""
