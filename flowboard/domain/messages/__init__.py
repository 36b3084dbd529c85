"""Refusals, pauses and inbox items as data, and the catalogue that words them."""
