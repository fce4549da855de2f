"""Runs planned cells: resolves their environments, reuses what is stored, runs and judges."""
