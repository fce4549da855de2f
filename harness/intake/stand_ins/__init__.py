"""Edits that let a script run with no network, screen, keyboard or folders of its own."""
