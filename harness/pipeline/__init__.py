"""Takes planned cells through resolving, running, storing and judging."""
