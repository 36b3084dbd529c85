"""Holding a run to its caps, and its requests to what a provider can take."""
