"""What changed from one run to the next, and the moments when it did."""
