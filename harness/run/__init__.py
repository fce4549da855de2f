"""From a request to an observation."""
