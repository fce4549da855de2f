"""The report as terminal output, Markdown, JSON and JUnit XML."""
