"""Reading issues from GitHub's API. Nothing is ever posted.

`client.py` asks, `refusals.py` says what a refusal means, `issue.py` has the JSON of an issue, and
`fetch.py` the requests for one issue, its comments, or a tracker's list.
"""
