"""A check that the cheap search works, which the tests of each runner share."""

import json

SCRIPT = "import keras\nif keras.__version__ < '3.6':\n    raise ValueError('the bug')\n"


def check_cheap_search(project, *flags, env=None):
    """Only the newest release and the two sides run, which shows that the guesses were right."""
    project.write("bug.py", SCRIPT)
    words = ("bug.py", "keras>=3", "--symptom", "the bug", "--no-blame", "--json", *flags)

    done = project.cli("bisect", *words, env=env)

    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert [(one["before"], one["after"]) for one in answer["changes"]] == [("3.5.0", "3.6.0")]
    assert {cell["packages"]["keras"] for cell in answer["cells"]} == {"3.5.0", "3.6.0", "3.8.0"}
