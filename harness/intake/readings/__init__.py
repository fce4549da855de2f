"""The ways in which a report's code can be read as one script."""
