"""The runner for this machine, with its sandbox and forks."""
