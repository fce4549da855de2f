"""Makes a script smaller while it still shows its bug."""
