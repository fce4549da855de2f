"""A session in the test's own process, on a project's cache and package index."""

import os
from contextlib import contextmanager

from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener


def take_variables(project, monkeypatch):
    """Give this process the variables that the project's commands have."""
    for name in os.environ.keys() - project.environ.keys():
        monkeypatch.delenv(name)
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)


@contextmanager
def session_of(project, monkeypatch, listener=None, **options):
    take_variables(project, monkeypatch)
    options = Options(**{"out": project.path / "reports", "jobs": 2} | options)
    with open_session(options, listener or Listener()) as session:
        yield session


class Trigger(Listener):
    """Calls `action` whenever an activity begins whose words contain `words`."""

    def __init__(self, words):
        self._words = words
        self.action = lambda: None

    def began(self, activity):
        if self._words in activity:
            self.action()
