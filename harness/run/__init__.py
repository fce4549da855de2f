"""Running one script in one environment: a Request goes in, and an Observation comes out."""
