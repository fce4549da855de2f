"""Running cells in containers. The Docker SDK is slow to import, so import these modules late."""
