"""Cells forked from a parent process that has run their script's leading imports."""
