"""A summary of test suites in each format: the terminal, Markdown, JSON, JUnit and a frame."""
