"""Bisect and blame: pure algorithms that ask a callback what an environment does."""
