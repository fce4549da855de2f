"""Finds which packages make the difference between two environments, by swapping them."""
