"""Searches a suite: each group of tests that change alike is followed as a script would be."""
