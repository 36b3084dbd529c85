"""Read-only projections of a run's state, independent of the UI toolkit."""
