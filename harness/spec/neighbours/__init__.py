"""A script's neighbours: the files beside it that come along into its cells.

`texts` and `needs` read what the code may open, `folder` finds those files under the rules of
`exclusions`, `bundle` takes them within the limits, and `gather` follows them from file to file.
docs/files.md has the rules for users.
"""
