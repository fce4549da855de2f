"""The pandas frames, and everything that is rendered from them."""
