"""Real parts in miniature, for the tests to run the harness against."""
