"""Tokens and cost, as people type and read them."""
