"""From a requested environment to an installed one: releases, Pythons, locks and the cache."""
