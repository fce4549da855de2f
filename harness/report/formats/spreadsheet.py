"""Text made safe for a CSV file that will be opened in a spreadsheet."""

from functools import lru_cache

from harness.report.privacy import shareable


@lru_cache(maxsize=8192)
def csv_field(value: str) -> str:
    """A scrubbed CSV field. A leading quote keeps a spreadsheet from running it as a formula."""
    text = shareable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
