"""Finds the release that changed a script's outcome, and the package to blame.

There are two entry points: `releases.search_range` for a range of releases, and
`upgrade.explain_upgrade` for a good and a bad environment. Both run the script through
`trials.Trials`. The algorithms themselves, `search` and `ddmin`, are pure functions.
"""
