"""What changed from one run to the next, and when: the data behind `diff` and `nightly`."""
