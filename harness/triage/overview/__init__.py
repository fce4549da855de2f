"""What a triager looks at: a page and a CSV of all reports, and a page of evidence for each."""
