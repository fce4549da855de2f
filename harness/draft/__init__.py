"""A bug report for the maintainers, from stored results."""
